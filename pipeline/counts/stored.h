#pragma once

#include <map>

#include "pipeline/session_state.h"
#include "stages/block_counter.h"

namespace tracedec {

/// A counts file's contents, in the session's images and blocks.
struct StoredCounts {
  struct File {
    const BranchCounts* branches = nullptr;
    std::uint64_t instructions = 0;
  };

  BlockCounts blocks{};
  std::map<ImageId, File> files{};  ///< Those that were found.
  Ledger ledger{};
};

/// The first call looks for the images.
const StoredCounts& load_counts(SessionState& state);

Ledger stored_ledger(const SessionState& state);

}  // namespace tracedec
