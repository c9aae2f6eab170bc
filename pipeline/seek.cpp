#include "pipeline/seek.h"

#include <algorithm>
#include <utility>

#include "core/selection.h"

namespace tracedec {
namespace {

class Seeker {
 public:
  Seeker(const std::vector<Window>& windows, const std::vector<TimeRange>& times, const Protocol& protocol,
         Workers& workers)
      : windows_(windows), times_(times), protocol_(protocol), workers_(workers), verdicts_(windows.size()) {}

  SeekPlan run() && {
    search(0, windows_.size(), {});
    return {ranges_of(Verdict::unwanted), ranges_of(Verdict::wanted)};
  }

 private:
  enum class Verdict : std::uint8_t { unwanted, mixed, wanted };

  /// Fewer cost as much to search as to decode.
  static constexpr std::size_t fewest_worth_searching = 4;

  /// Without the window at each end, which may have the rest of a block or a cycle interval, or on Arm the
  /// timestamp.
  std::vector<ByteRange> ranges_of(Verdict verdict) const {
    std::vector<ByteRange> ranges;
    std::uint64_t position = 0;
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      const std::uint64_t begin = std::exchange(position, position + windows_[i].end - windows_[i].begin);
      if (verdicts_[i] != verdict || verdicts_[i > 0 ? i - 1 : i] != verdict ||
          verdicts_[std::min(i + 1, windows_.size() - 1)] != verdict)
        continue;
      if (ranges.empty() || ranges.back().end != begin) ranges.push_back({begin});
      ranges.back().end = position;
    }
    return ranges;
  }

  std::optional<std::uint64_t> start_time(const Window& window) {
    const std::shared_ptr<Piece> piece = workers_.wait_for(*workers_.submit(protocol_, window));
    for (const Stretch& stretch : piece->stretches) {
      if (stretch.time_ns) return stretch.time_ns;
    }
    return piece->end_time_ns;
  }

  /// The longest part of a span at which nothing is wanted. None if nothing is wanted in all of it.
  std::optional<std::uint64_t> longest_lull(TimeRange span) const {
    auto time = std::ranges::lower_bound(times_, span.from_ns, {}, &TimeRange::to_ns);
    if (time == times_.end() || time->from_ns > span.to_ns) return std::nullopt;
    std::uint64_t longest = 0;
    std::uint64_t since = span.from_ns;
    for (; time != times_.end() && time->from_ns <= span.to_ns; ++time)
      longest = std::max(longest, time->from_ns - std::min(time->from_ns, std::exchange(since, time->to_ns)));
    return std::max(longest, span.to_ns - std::min(span.to_ns, since));
  }

  /// All flow of the windows `[first, end)` lies in the span.
  void search(std::size_t first, std::size_t end, TimeRange span) {
    const auto lull = longest_lull(span);
    if (!lull || first == end) return;
    const bool is_bounded = span.from_ns > 0 && span.to_ns < end_of_time;
    const std::uint64_t time_per_window = is_bounded ? (span.to_ns - span.from_ns) / (end - first) : 0;
    if (end - first > fewest_worth_searching && *lull / fewest_worth_searching > time_per_window) {
      for (std::size_t middle = first + (end - first) / 2; middle < end; ++middle) {
        const auto time_ns = start_time(windows_[middle]);
        if (!time_ns) continue;
        // Time that runs backwards is damage, and says nothing of the windows around it.
        if (*time_ns < span.from_ns || *time_ns > span.to_ns) break;
        search(first, middle, {span.from_ns, *time_ns});
        return search(middle, end, {*time_ns, span.to_ns});
      }
    }
    for (; first < end; ++first) verdicts_[first] = *lull == 0 ? Verdict::wanted : Verdict::mixed;
  }

  const std::vector<Window>& windows_;
  const std::vector<TimeRange>& times_;
  const Protocol& protocol_;
  Workers& workers_;
  std::vector<Verdict> verdicts_;
};

}  // namespace

std::optional<std::vector<TimeRange>> wanted_times(const SessionState& session, const TraceStream& stream) {
  const Selection& selection = session.options.selection;
  const Sideband& sideband = session.recording.sideband;
  if (!session.recording.time_conversion) return std::nullopt;

  // Where the trace names its threads, switch records are only a guide, so none may be lost.
  const bool switches_tell =
      sideband.timed && (sideband.has_all_switches || !stream.registers.contains("tid_in")) &&
      std::ranges::all_of(stream.runs, [](const TraceRun& run) { return run.tid == unknown_id; });
  std::optional<std::vector<TimeRange>> times;
  if (switches_tell && selects_by_thread(selection)) {
    times = session.threads->times_of(
        stream.cpu, [&](const Turn& turn) { return is_selected_thread(selection, turn.pid, turn.tid); });
  }
  if (!selects_by_time(selection)) return times;
  if (!times) times.emplace(1);
  for (TimeRange& time : *times) {
    time = {std::max(time.from_ns, selection.from_ns.value_or(0)),
            std::min(time.to_ns, selection.to_ns.value_or(end_of_time))};
  }
  std::erase_if(*times, [](const TimeRange& time) { return time.from_ns > time.to_ns; });
  return times;
}

SeekPlan seek(const std::vector<Window>& windows, const std::vector<TimeRange>& times,
              const Protocol& protocol, Workers& workers) {
  return Seeker(windows, times, protocol, workers).run();
}

}  // namespace tracedec
