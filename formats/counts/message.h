#pragma once

#include <string>
#include <string_view>

#include "core/counts.h"
#include "tracedec/result.h"

/// Counts as the message of docs/counts.proto.
namespace tracedec::counts_file {

std::string encode(const Counts& counts);

/// Errors give only the reason.
Result<Counts> decode(std::string_view message);

}  // namespace tracedec::counts_file
