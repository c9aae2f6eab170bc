#pragma once

#include "core/recording.h"

namespace tracedec::apple {

/// The Processor Trace intervals and gaps of an export. The file is read when they are first needed, and only
/// then.
CallSource calls_in(const std::shared_ptr<File>& file, const std::shared_ptr<RecordedPlaces>& places);

}  // namespace tracedec::apple
