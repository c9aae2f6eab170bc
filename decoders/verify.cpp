#include "decoders/verify.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

namespace tracedec {
namespace {

using Addresses = std::vector<std::uint64_t>;

/// The instruction addresses before the first gap, between gaps, and after the last.
std::vector<Addresses> runs_between_gaps(const BlockTable& table, const Piece& piece) {
  std::vector<Addresses> runs(1);
  for (const Stretch& stretch : piece.stretches) {
    const auto blocks = piece.blocks_of(stretch);
    std::size_t done = 0;
    const auto expand_up_to = [&](std::size_t end) {
      for (; done < end; ++done) {
        const Block& block = table[blocks[done]];
        std::uint64_t address = stretch.context.space->address_of(block);
        for (const std::uint8_t length : block.lengths)
          runs.back().push_back(std::exchange(address, address + length));
      }
    };
    for (const Event& event : piece.events_of(stretch)) {
      if (event.kind != EventKind::gap) continue;
      expand_up_to(event.position);
      // Gaps with nothing between them are one break in the flow.
      if (runs.size() == 1 || !runs.back().empty()) runs.emplace_back();
    }
    expand_up_to(blocks.size());
  }
  return runs;
}

std::string address_text(const Addresses& run, std::size_t index) {
  return index < run.size() ? fmt::format("{:x}", run[index]) : "nothing";
}

class Comparison {
 public:
  Comparison(std::vector<Addresses> fast, std::vector<Addresses> reference)
      : fast_(std::move(fast)), reference_(std::move(reference)) {}

  /// Returns how the engines differ, if they do.
  std::optional<std::string> run() {
    if (auto difference = compare_starts()) return difference;
    if (fast_.size() > 1 && reference_.size() == 1) return "only the fast engine has a gap";
    if (fast_.size() == 1) return std::nullopt;
    count_equal_middles();
    return compare_ends();
  }

  std::uint64_t verified() const { return verified_; }

 private:
  std::optional<std::string> compare_starts() {
    const Addresses& ours = fast_.front();
    const Addresses& theirs = reference_.front();
    const std::size_t same = std::ranges::mismatch(ours, theirs).in1 - ours.begin();
    verified_ += same;
    const bool has_gap = fast_.size() > 1 || reference_.size() > 1;
    if (same == (has_gap ? std::min(ours.size(), theirs.size()) : std::max(ours.size(), theirs.size()))) {
      return std::nullopt;
    }
    return fmt::format("instruction {} is {} for the fast engine and {} for the reference", same,
                       address_text(ours, same), address_text(theirs, same));
  }

  void count_equal_middles() {
    auto unmatched = reference_.begin() + 1;
    for (std::size_t i = 1; i + 1 < fast_.size(); ++i) {
      const auto match = std::find(unmatched, reference_.end() - 1, fast_[i]);
      if (match == reference_.end() - 1) continue;
      verified_ += fast_[i].size();
      unmatched = match + 1;
    }
  }

  /// Both last runs end where the segment does, though they may have resumed at different places.
  std::optional<std::string> compare_ends() {
    const auto ours = std::views::reverse(fast_.back());
    const auto theirs = std::views::reverse(reference_.back());
    const auto [our, their] = std::ranges::mismatch(ours, theirs);
    verified_ += our - ours.begin();
    if (our == ours.end() || their == theirs.end()) return std::nullopt;
    return fmt::format("after the last gap the fast engine has {:x} where the reference has {:x}", *our,
                       *their);
  }

  std::vector<Addresses> fast_;
  std::vector<Addresses> reference_;
  std::uint64_t verified_ = 0;
};

}  // namespace

Verification compare_engines(const BlockTable& table, const Piece& fast, const Piece& reference,
                             std::uint64_t input_offset) {
  std::uint64_t instructions = 0;
  for (const Stretch& stretch : fast.stretches) instructions += stretch.tally.instructions;

  Comparison comparison(runs_between_gaps(table, fast), runs_between_gaps(table, reference));
  Verification outcome;
  if (const auto difference = comparison.run()) {
    outcome.difference_count = 1;
    outcome.differences.push_back(fmt::format("sync segment at offset {:#x}: {}", input_offset, *difference));
  }
  outcome.verified = comparison.verified();
  outcome.unverified = instructions - outcome.verified;
  return outcome;
}

}  // namespace tracedec
