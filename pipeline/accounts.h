#pragma once

#include <cstdint>
#include <set>

#include "core/protocol.h"
#include "pipeline/session_state.h"

namespace tracedec {

/// It names no CPU or thread yet.
Gap gap_for(const TraceLoss& loss);

/// Unless the ledger's list is full.
void add_missing_image(const Image& image, Ledger& ledger);

/// If its file is shorter now than when it was opened, and no gap says so yet.
std::optional<TraceLoss> unreported_shrinking(const Recording& recording, const Ledger& ledger);

/// Keeps the ledger of one run, apart from its gaps.
class Accounts {
 public:
  explicit Accounts(const SessionState& session);

  Ledger& ledger() { return ledger_; }

  /// Books the piece that was made of a window, and reports progress.
  void add(const Piece& piece, const Window& window);
  void add_unattributed(std::uint64_t cycles);
  /// For bytes of selected runs that are not decoded.
  void pass_over(std::uint64_t bytes);
  std::uint64_t bytes_to_do() const { return bytes_to_do_; }

  /// Balances the books and gives them up.
  Ledger close();

 private:
  const SessionState& session_;
  Ledger ledger_;
  std::set<ImageId> missing_images_;
  std::uint64_t bytes_to_do_ = 0;
  std::uint64_t bytes_done_ = 0;
  bool passed_over_ = false;
};

}  // namespace tracedec
