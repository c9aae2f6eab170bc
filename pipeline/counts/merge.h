#pragma once

#include <string>
#include <vector>

#include "tracedec/ledger.h"
#include "tracedec/result.h"

namespace tracedec {

struct Merged {
  std::string contents;  ///< Of a counts file.
  Ledger ledger;
};

/// Adds up counts files. An error names its file.
Result<Merged> merge_counts(const std::vector<std::string>& paths);

}  // namespace tracedec
