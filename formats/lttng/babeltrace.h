#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "formats/lttng/event.h"
#include "tracedec/result.h"

namespace tracedec::lttng {

/// Returns whether it wants more.
using EventTaker = std::function<bool(const Event& event, std::string_view text)>;

/// Loads libbabeltrace2 and its CTF plugin, the first time. The error says what to install.
std::optional<Error> load_babeltrace();

/// Decodes a trace folder of at most one stream, and returns whether it got to the end. It frees nothing and
/// may abort, so it is for `decode_apart` to call.
bool decode_stream(const std::string& folder, const EventTaker& take);

}  // namespace tracedec::lttng
