#include "formats/perf/parts.h"

#include <charconv>
#include <filesystem>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "formats/perf/joined_file.h"

namespace tracedec::perf {
namespace {

namespace fs = std::filesystem;

std::map<unsigned, std::string> thread_files_in(const std::string& folder) {
  constexpr std::string_view prefix = "data.";
  std::map<unsigned, std::string> by_number;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix) || !entry->is_regular_file(error)) continue;
    unsigned number = 0;
    const auto [end, failure] =
        std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
    if (failure == std::errc() && end == name.data() + name.size()) by_number[number] = name;
  }
  return by_number;
}

}  // namespace

void add_thread_files(const std::string& folder, Parts& parts, Recording& recording) {
  TraceRun joined;
  joined.append({.file = parts.file.get(), .size = parts.file->size()});
  const auto lose = [&](std::string detail) {
    recording.losses.push_back(
        {.cause = GapCause::file_truncated, .input_offset = joined.size(), .detail = std::move(detail)});
  };
  const auto names = thread_files_in(folder);
  if (names.empty()) lose("the files data.N of perf record --threads are absent; name the whole folder");
  unsigned expected = 0;
  for (const auto& [number, name] : names) {
    if (number != std::exchange(expected, number + 1))
      lose(fmt::format("the file before {} is absent", name));
    const auto file = open_regular_file(fs::path(folder) / name);
    if (!file) {
      lose(file.error().message);
      continue;
    }
    parts.headers.push_back({.data_begin = joined.size(), .data_end = joined.size() + (*file)->size()});
    joined.append({.file = file->get(), .size = (*file)->size(), .input_offset = joined.size()});
    recording.files.push_back(*file);
    recording.companions.push_back(name);
  }
  parts.file = recording.files.emplace_back(std::make_shared<JoinedFile>(std::move(joined)));
}

void add_kernel_folder(const std::string& folder, Recording& recording) {
  std::error_code ignored;
  if (folder.empty() || !fs::is_directory(fs::path(folder) / "kcore_dir", ignored)) return;
  recording.sideband.kernel_folder = fs::path(folder) / "kcore_dir";
  for (const char* name : {"kcore_dir/kcore", "kcore_dir/kallsyms", "kcore_dir/modules"}) {
    if (fs::is_regular_file(fs::path(folder) / name, ignored)) recording.companions.emplace_back(name);
  }
}

}  // namespace tracedec::perf
