#include "formats/perf/aux_buffer.h"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "formats/perf/overlap.h"
#include "formats/perf/record.h"

namespace tracedec::perf {
namespace {

Moment moment_of(const AuxCopy& copy, const CutRules& rules) {
  if (!rules.clock) return copy.record_offset;
  // perf reads the counter when it copies, so after the last byte was written.
  return copy.reference_ticks != 0 ? rules.clock->to_ns(copy.reference_ticks)
                                   : std::numeric_limits<Moment>::max();
}

class RunCutter {
 public:
  RunCutter(const AuxBuffer& buffer, const CutRules& rules)
      : buffer_(buffer),
        rules_(rules),
        fill_(buffer.fills.begin()),
        position_(buffer.copies.front().begin),
        break_offset_(buffer.copies.front().payload_offset) {
    runs_.emplace_back().starts_anywhere = position_ != 0;
  }

  std::vector<TraceRun> cut() && {
    for (std::size_t index = 0; index < buffer_.copies.size(); ++index) {
      const AuxCopy& copy = buffer_.copies[index];
      move_to(copy.begin);
      add_copy(copy, trace_end(index));
    }
    pass_absent_fills(std::numeric_limits<std::uint64_t>::max(), rules_.file_truncated);
    return std::move(runs_);
  }

 private:
  /// Where a copy's trace ends and its padding begins. No record says so directly.
  std::uint64_t trace_end(std::size_t index) const {
    const AuxCopy& copy = buffer_.copies[index];
    const std::uint64_t padded_end = copy.begin + copy.padded_size;
    const std::uint64_t present_end = copy.begin + copy.present;
    if (copy.padded_size == 0 || copy.padded_size % aux_alignment != 0) return present_end;
    const std::uint64_t earliest = padded_end - (aux_alignment - 1);
    if (present_end <= earliest) return present_end;

    const bool last = index + 1 == buffer_.copies.size();
    if (!last) {
      const std::uint64_t next = buffer_.copies[index + 1].begin;
      if (next >= earliest && next <= padded_end) return next;
    }

    const std::uint64_t zeros_begin = present_end - trailing_zeros(copy, present_end - earliest);
    const auto first = std::ranges::lower_bound(buffer_.fills, zeros_begin, {}, &AuxFill::end);
    const auto beyond = std::ranges::upper_bound(buffer_.fills, padded_end, {}, &AuxFill::end);
    // Before a loss, all zeros that may be padding go: they could complete the packet that the loss cut.
    const bool loss_follows = !last || rules_.file_truncated || beyond != buffer_.fills.end() ||
                              std::any_of(first, beyond, std::mem_fn(&AuxFill::flagged));
    if (first == beyond) return loss_follows ? zeros_begin : present_end;
    return std::min(loss_follows ? first->end : std::prev(beyond)->end, present_end);
  }

  std::size_t trailing_zeros(const AuxCopy& copy, std::size_t at_most) const {
    std::array<std::uint8_t, aux_alignment> tail{};
    rules_.file->read(copy.payload_offset + copy.present - at_most, std::span(tail).first(at_most));
    std::size_t zeros = 0;
    while (zeros < at_most && tail[at_most - 1 - zeros] == 0) ++zeros;
    return zeros;
  }

  void move_to(std::uint64_t begin) {
    pass_absent_fills(begin, false);
    if (begin != position_ && runs_.back().losses_after.empty()) {
      lose({.cause = GapCause::aux_lost,
            .input_offset = break_offset_,
            .tid = buffer_.tid,
            .detail = begin > position_
                          ? fmt::format("{} bytes of trace are not in the file", begin - position_)
                          : "the next trace in the file does not continue this one"});
    }
    position_ = begin;
  }

  /// Passes the fills that end by `limit` though no copy held their last byte. A row of them is one loss.
  void pass_absent_fills(std::uint64_t limit, bool absence_reported) {
    for (; fill_ != buffer_.fills.end() && fill_->end <= limit; ++fill_) {
      const bool absent = fill_->end > fill_->begin;
      if (fill_->flagged() || (absent && !absence_reported)) lose(fill_->loss(break_offset_));
      if (absent) absence_reported = true;
    }
  }

  void add_copy(const AuxCopy& copy, std::uint64_t end) {
    for (; fill_ != buffer_.fills.end() && fill_->end <= end; ++fill_) {
      if (!rules_.clock) {
        append(copy, fill_->end, fill_->record_offset);
      } else if (fill_->flagged()) {
        append(copy, fill_->end, moment_of(copy, rules_));
      }
      if (fill_->flagged()) lose(fill_->loss(break_offset_));
    }
    const bool inside_fill = fill_ != buffer_.fills.end() && fill_->begin < end;
    append(copy, end, !rules_.clock && inside_fill ? fill_->record_offset : moment_of(copy, rules_));
  }

  void append(const AuxCopy& copy, std::uint64_t end, Moment moment) {
    if (end <= position_) return;
    if (!runs_.back().losses_after.empty()) runs_.emplace_back().starts_anywhere = true;
    const std::uint64_t offset = copy.payload_offset + (position_ - copy.begin);
    const std::uint64_t size = end - position_;
    runs_.back().append(
        {.file = rules_.file, .offset = offset, .size = size, .input_offset = offset, .moment = moment});
    position_ = end;
    break_offset_ = offset + size;
  }

  void lose(TraceLoss loss) { runs_.back().losses_after.push_back(std::move(loss)); }

  const AuxBuffer& buffer_;
  const CutRules& rules_;
  std::vector<AuxFill>::const_iterator fill_;
  std::uint64_t position_;      ///< In the buffer.
  std::uint64_t break_offset_;  ///< In the file, just after the last trace byte so far.
  std::vector<TraceRun> runs_;
};

std::vector<TraceRun> ring_runs(const AuxBuffer& buffer, const CutRules& rules) {
  std::vector<RingCopy> copies;
  copies.reserve(buffer.copies.size());
  for (const AuxCopy& copy : buffer.copies) {
    copies.push_back({.chunk = {rules.file, copy.payload_offset, copy.present, copy.payload_offset,
                                moment_of(copy, rules)},
                      .tid = buffer.tid,
                      .begin = copy.begin});
  }
  return join_ring_copies(std::move(copies), rules.sync_marker);
}

}  // namespace

TraceLoss AuxFill::loss(std::uint64_t input_offset) const {
  if (damage != nullptr) return *damage;
  const char* detail = "the kernel announced trace that is not in the file";
  if (collision && begin == end) detail = "the trace buffer paused, so trace may be missing";
  if (partial) detail = "the kernel flagged the trace before this point as having holes";
  if (truncated) detail = "the trace buffer was full";
  return {.cause = GapCause::aux_lost,
          .input_offset = input_offset,
          .time_ns = time_ns,
          .tid = tid,
          .detail = detail};
}

std::vector<TraceRun> cut_runs(const AuxBuffer& buffer, const CutRules& rules) {
  return rules.ring ? ring_runs(buffer, rules) : RunCutter(buffer, rules).cut();
}

}  // namespace tracedec::perf
