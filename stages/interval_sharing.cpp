#include "stages/interval_sharing.h"

#include <algorithm>
#include <ranges>

namespace tracedec {
namespace {

/// Up to here, a double's errors are too small to change a rounded total. It is hours of cycles.
constexpr std::uint64_t most_shared = std::uint64_t{1} << 48;

/// Writes the running total of instructions after each block, and returns the last.
std::uint64_t add_up(std::span<const BlockId> blocks, std::span<std::uint64_t> totals,
                     std::uint64_t instructions, const BlockTable& table) {
  for (std::size_t i = 0; i < blocks.size(); ++i) totals[i] = instructions += table[blocks[i]].lengths.size();
  return instructions;
}

/// Turns running totals of instructions into shares of an amount. It rounds the running total of the shares,
/// so each is within one of its exact value, and they add up.
class Divider {
 public:
  Divider(std::uint64_t amount, std::uint64_t instructions)
      : rate_(to_double(amount) / to_double(instructions)) {}

  /// The two may be the same array. The totals count from `first_total`.
  void divide(std::span<const std::uint64_t> totals, std::uint64_t first_total,
              std::span<std::uint64_t> shares) {
    for (std::size_t i = 0; i < totals.size(); ++i) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative, and llround is a call
      const auto reached = static_cast<std::int64_t>(to_double(totals[i] - first_total) * rate_ + 0.5);
      shares[i] = reached - std::exchange(given_, reached);
    }
  }

 private:
  /// Only signed numbers convert in one instruction.
  static double to_double(std::uint64_t number) {
    return static_cast<double>(static_cast<std::int64_t>(number));
  }

  double rate_;
  std::int64_t given_ = 0;
};

std::span<std::uint64_t> room_for_shares(Meter& meter, std::size_t blocks) {
  meter.is_shared = true;
  if (meter.shares.size() < blocks) meter.shares.resize(blocks);
  return std::span(meter.shares).first(blocks);
}

/// `totals` are the running totals of instructions, and may lie where the shares go.
void share_marked(Meter& meter, std::span<const std::uint64_t> totals) {
  const std::span<std::uint64_t> shares = room_for_shares(meter, totals.size());
  Interval open;
  std::uint64_t first_total = 0;
  bool continues_piece_before = true;
  for (const Mark& mark : meter.marks) {
    open = {open.first, mark.position, open.amount + mark.amount, open.broken || mark.broken};
    const std::size_t count = open.end - open.first;
    const std::uint64_t instructions = count > 0 ? totals[open.end - 1] - first_total : 0;
    const bool is_unusual = open.broken || open.amount > most_shared;
    if (continues_piece_before || (is_unusual && count > 0)) {
      meter.loose.push_back(open);
      continues_piece_before = continues_piece_before && count == 0 && !open.broken;
    } else if (open.broken) {
      meter.unattributed += open.amount;
    } else if (count == 0) {
      continue;  // The processor was stalled, at an instruction that is still to come.
    } else {
      Divider(open.amount, instructions)
          .divide(totals.subspan(open.first, count), first_total, shares.subspan(open.first));
      meter.pace = {meter.pace.amount + open.amount, meter.pace.instructions + instructions};
    }
    open = {.first = open.end};
    first_total += instructions;
  }
  meter.loose.push_back({open.first, totals.size(), open.amount + meter.rest.amount, meter.rest.broken});
}

/// What so many instructions usually take, but no more than `limit`.
std::uint64_t at_pace(const Pace& pace, std::uint64_t instructions, std::uint64_t limit) {
  if (pace.instructions == 0) return std::min(instructions, limit);
  return std::min(
      limit, scaled(instructions, static_cast<double>(pace.amount) / static_cast<double>(pace.instructions)));
}

}  // namespace

void share_within(Piece& piece, const Metering& metering, const BlockTable& table) {
  if (!metering.any()) return;
  // The meter that is shared last lends its room to the totals.
  const auto totals =
      room_for_shares(metering.durations ? piece.durations : piece.cycles, piece.blocks.size());
  add_up(piece.blocks.ids(), totals, 0, table);
  if (metering.cycles != CycleSource::none) share_marked(piece.cycles, totals);
  if (metering.durations) share_marked(piece.durations, totals);
}

void IntervalSharing::Joiner::add(Piece& piece, Meter& meter, std::uint64_t unmarked) {
  if (!meter.is_shared) return;
  unattributed += meter.unattributed;
  amount_ += unmarked;
  if (!piece.is_void()) {
    std::ranges::rotate(paces_, paces_.end() - 1);
    paces_.front() = meter.pace;
    ++pieces_;
  }
  for (const Interval& interval : meter.loose) {
    amount_ += interval.amount;
    broken_ = broken_ || interval.broken;
    if (const std::size_t count = interval.end - interval.first; count > 0) {
      parts_.push_back({&meter, piece.blocks.ids().subspan(interval.first, count),
                        std::span(meter.shares).subspan(interval.first, count)});
    }
    const bool is_too_long = pieces_ > longest_interval;
    if (is_too_long) {
      for (const Part& part : std::exchange(parts_, {})) std::ranges::fill(part.shares, 0);
    }
    if (&interval != &meter.loose.back() && (broken_ || is_too_long || !parts_.empty())) close();
  }
}

Pace IntervalSharing::Joiner::pace() const {
  // Older pieces count for less and less.
  Pace sum;
  for (const Pace& pace : paces_ | std::views::reverse) {
    if (pace.instructions > 0) sum = {sum.amount / 2 + pace.amount, sum.instructions / 2 + pace.instructions};
  }
  return sum;
}

void IntervalSharing::Joiner::close() {
  std::uint64_t instructions = 0;
  for (const Part& part : parts_) instructions = add_up(part.blocks, part.shares, instructions, table_);
  std::uint64_t shared = instructions > 0 ? std::min(amount_, most_shared) : 0;
  if (broken_) {
    shared = at_pace(pace(), instructions, shared);
  } else {
    paces_.front() = {paces_.front().amount + shared, paces_.front().instructions + instructions};
  }
  if (instructions > 0) {
    Divider divider(shared, instructions);
    for (const Part& part : parts_) divider.divide(part.shares, 0, part.shares);
  }
  unattributed += std::exchange(amount_, 0) - shared;
  parts_.clear();
  broken_ = false;
  pieces_ = 0;
}

void IntervalSharing::Joiner::cut() {
  broken_ = true;
  close();
}

void IntervalSharing::add(std::shared_ptr<Piece> piece) {
  std::uint64_t duration_ns = 0;
  std::uint64_t cycles = 0;
  if (!piece->is_void() && ++pieces_since_time_ > longest_interval) time_ns_.reset();
  if (const auto& span = piece->marked_time) {
    if (time_ns_ && span->first_ns > *time_ns_) duration_ns = span->first_ns - *time_ns_;
    if (metering_.cycles == CycleSource::estimated) cycles = scaled(duration_ns, span->cycles_per_ns);
    time_ns_ = span->last_ns;
    pieces_since_time_ = 0;
  }
  cycles_.add(*piece, piece->cycles, cycles);
  durations_.add(*piece, piece->durations, duration_ns);
  if (!piece->is_void()) held_.push_back(std::move(piece));
}

void IntervalSharing::end_run() {
  cycles_.cut();
  durations_.cut();
  time_ns_.reset();
}

void IntervalSharing::start_afresh() {
  end_run();
  cycles_.forget_pace();
  durations_.forget_pace();
}

std::shared_ptr<Piece> IntervalSharing::take() {
  if (held_.empty() || cycles_.waits_in(held_.front()->cycles) ||
      durations_.waits_in(held_.front()->durations)) {
    return nullptr;
  }
  std::shared_ptr<Piece> piece = std::move(held_.front());
  held_.pop_front();
  return piece;
}

}  // namespace tracedec
