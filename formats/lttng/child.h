#pragma once

#include "formats/lttng/babeltrace.h"

namespace tracedec::lttng {

/// Runs `decode_stream` in a child process, since libbabeltrace2 prints, aborts and allocates without limit
/// on some bad input. `take` is called in this process.
Result<bool> decode_apart(const std::string& folder, const EventTaker& take);

}  // namespace tracedec::lttng
