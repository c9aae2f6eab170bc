#pragma once

#include <optional>
#include <string>

#include "tracedec/ledger.h"

namespace tracedec::fuzz {

/// Which of a ledger's sums is wrong, if any. One that is right only because it wraps around is wrong.
std::optional<std::string> imbalance(const Ledger& ledger);

}  // namespace tracedec::fuzz
