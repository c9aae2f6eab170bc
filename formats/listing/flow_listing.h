#pragma once

#include <cstdint>
#include <memory>

#include "core/symbols.h"
#include "formats/listing/spelling.h"
#include "formats/text/output.h"
#include "tracedec/stage.h"

namespace tracedec::listing {

/// What a line stands for.
enum class View : std::uint8_t { ranges, instructions, branches };

/// The stage that writes the flow as lines.
std::unique_ptr<Stage> make_flow_listing(View view, const Spelling& spelling, Symbols& symbols,
                                         Output& output);

}  // namespace tracedec::listing
