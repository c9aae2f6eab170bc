#include "symbolize/warnings.h"

#include <algorithm>

#include <fmt/core.h>

namespace tracedec {
namespace {

constexpr std::size_t most_lines = 20;
constexpr std::size_t most_causes = 100;

std::string explained(Warnings::Kind kind, const std::string& cause) {
  switch (kind) {
    case Warnings::Kind::broken:
      return fmt::format(
          "broken debug information ({}), so names or lines may be missing; rebuild or reinstall the file",
          cause);
    case Warnings::Kind::wrong_debug_file:
      return fmt::format(
          "its debug file is from another build ({}); give --debug-dir the folder with the right one", cause);
    case Warnings::Kind::missing_split_file:
      return fmt::format(
          "split debug information is missing or from another build ({}), so inlined frames are "
          "missing; give --debug-dir the folder with the .dwo or .dwp files",
          cause);
    case Warnings::Kind::missing_supplement:
      return fmt::format(
          "its shared debug file from dwz is missing or from another build ({}), so inlined frames "
          "lack names; give --debug-dir the folder that holds it",
          cause);
    case Warnings::Kind::cut_short:
      return "is cut short or has damaged section headers, so names and lines are missing; copy the file "
             "again";
    case Warnings::Kind::changed:
      return "changed while it was being read, so its names and lines may be wrong; run again with the file "
             "that was recorded";
    case Warnings::Kind::no_names: break;
  }
  return cause;
}

}  // namespace

void Warnings::add(const std::string& file, Kind kind, const std::string& cause) {
  std::set<std::string>& causes = causes_[{file, kind}];
  causes.insert(cause);
  if (causes.size() > most_causes) causes.erase(std::prev(causes.end()));
}

std::vector<std::string> Warnings::lines() const {
  std::vector<std::string> lines;
  auto all = causes_;
  for (const auto& [path, file] : watched_) {
    if (file.is_outdated()) all[{path, Kind::changed}] = {""};
  }
  for (const auto& [topic, causes] : all) {
    if (lines.size() == most_lines) {
      lines.push_back(
          fmt::format("{} more warnings about debug information are not shown", all.size() - most_lines));
      break;
    }
    std::string cause = *causes.begin();
    // It may quote the damaged file, and goes to a terminal.
    std::ranges::replace_if(cause, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
    if (causes.size() > 1) {
      cause +=
          fmt::format(", and {}{} more", causes.size() == most_causes ? "at least " : "", causes.size() - 1);
    }
    lines.push_back(topic.first + ": " + explained(topic.second, cause));
  }
  return lines;
}

}  // namespace tracedec
