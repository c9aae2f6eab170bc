#include "pipeline/exports/slice_census.h"

#include <fmt/core.h>

#include "formats/text/text.h"

namespace tracedec::analysis {
namespace {

std::uint64_t step_after(std::uint64_t duration_ns, std::size_t step) {
  return step % 3 == 1 ? duration_ns / 2 * 5 : duration_ns * 2;
}

std::string as_option(std::uint64_t duration) {
  constexpr std::array units{"ns", "us", "ms", "s"};
  std::size_t unit = 0;
  for (; duration >= 1000 && unit + 1 < units.size(); ++unit) duration /= 1000;
  return fmt::format("{}{}", duration, units[unit]);
}

}  // namespace

void SliceCensus::write(const Batch& thread, const FrameEvent& event) {
  next_.write(thread, event);
  if (!event.exit) return;
  ++count_;
  if (event.depth > by_depth_.size()) by_depth_.resize(event.depth);
  ++by_depth_[event.depth - 1];
  std::uint64_t least_ns = 1;
  for (std::size_t step = 0; step < duration_steps && event.duration_ns >= least_ns; ++step) {
    ++at_least_[step];
    least_ns = step_after(least_ns, step);
  }
}

std::optional<std::string> SliceCensus::option_leaving(std::uint64_t most) const {
  const auto option = [](const std::string& words, std::uint64_t left) {
    return fmt::format("{} leaves {}", words, text::grouped(left));
  };
  std::uint64_t least_ns = 1;
  for (std::size_t step = 0; step < duration_steps && at_least_[step] > 0; ++step) {
    if (at_least_[step] <= most) return option("--min-duration " + as_option(least_ns), at_least_[step]);
    least_ns = step_after(least_ns, step);
  }
  std::size_t depth = 0;
  std::uint64_t left = 0;
  while (depth < by_depth_.size() && left + by_depth_[depth] <= most) left += by_depth_[depth++];
  if (left == 0) return std::nullopt;
  return option(fmt::format("--depth {}", depth), left);
}

}  // namespace tracedec::analysis
