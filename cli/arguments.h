#pragma once

#include <variant>

#include "cli/request.h"

namespace tracedec::cli {

/// The request, or the exit status if help or a complaint was printed instead.
std::variant<Request, Exit> parse_arguments(int argc, const char* const* argv);

}  // namespace tracedec::cli
