#pragma once

#include "core/annotation.h"
#include "core/sources.h"
#include "formats/listing/spelling.h"
#include "formats/text/output.h"

namespace tracedec {

/// Each body's instructions with their counts, and a line of source wherever that changes.
void write_annotations(const Annotations& annotations, Sources& sources, const listing::Spelling& spelling,
                       Output& output);

}  // namespace tracedec
