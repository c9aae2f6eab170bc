#include "formats/oprofile/log.h"

#include <ranges>

#include <fmt/core.h>

#include "formats/oprofile/number.h"
#include "formats/text/text.h"

namespace tracedec::oprofile {
namespace {

void add_figure(std::string_view what, std::uint64_t count, Recording& recording) {
  const auto has = [&](std::string_view word) { return what.find(word) != std::string_view::npos; };
  if (has("non-backtrace") && count > recording.samples) {
    const std::string detail =
        fmt::format("operf.log counts {} more than the files hold; copy the whole folder",
                    text::counted(count - recording.samples, "sample"));
    recording.losses.push_back({.cause = GapCause::not_recorded, .detail = detail});
    recording.warnings.push_back(detail);
  } else if (count > 0 && has("backtraces skipped")) {
    recording.warnings.push_back(fmt::format(
        "operf skipped {} in no mapping, so call arcs are missing; build with -fno-omit-frame-pointer",
        text::counted(count, "caller")));
  } else if (count > 0 && (has("lost") || has("dropped"))) {
    recording.losses.push_back({.cause = GapCause::events_discarded,
                                .detail = fmt::format("operf.log: {} {}", count, what),
                                .discarded_events = count});
  }
}

}  // namespace

void add_log(const std::vector<std::string>& lines, std::size_t runs_back, Recording& recording) {
  constexpr std::string_view start = "Profiling started at ";
  constexpr std::string_view figure = "Nr. ";
  std::size_t run = 0;
  for (const std::string_view line : lines | std::views::reverse) {
    const std::size_t colon = line.rfind(':');
    if (line.starts_with(start) && run++ == runs_back) {
      recording.facts.emplace_back("started", line.substr(start.size()));
      return;
    }
    if (run == runs_back && line.starts_with(figure) && colon != std::string_view::npos) {
      add_figure(line.substr(figure.size(), colon - figure.size()),
                 number_in(line.substr(colon + 1)).value_or(0), recording);
    }
  }
}

}  // namespace tracedec::oprofile
