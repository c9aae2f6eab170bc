#include "symbolize/uuid_index.h"

#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>
#include <set>

#include "symbolize/macho.h"
#include "symbolize/mapped_file.h"

namespace tracedec {
namespace {

namespace fs = std::filesystem;

/// A folder such as / is given up on after some seconds.
constexpr std::size_t most_entries = 200'000;

bool is_bundle(const fs::path& folder) {
  constexpr auto extensions =
      std::to_array<std::string_view>({".dSYM", ".app", ".appex", ".framework", ".bundle", ".xcarchive"});
  return std::ranges::count(extensions, folder.extension().native()) != 0;
}

std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator(); entry.increment(error))
    entries.push_back(*entry);
  std::ranges::sort(entries);
  return entries;
}

}  // namespace

UuidIndex::Files UuidIndex::read(const std::string& folder, Reach reach) {
  Files files;
  std::set<fs::path> visited;
  std::deque<std::pair<fs::path, Reach>> queue{{folder, reach}};
  for (std::size_t count = 0; !queue.empty() && count < most_entries; queue.pop_front()) {
    std::error_code ignored;
    if (!visited.insert(fs::canonical(queue.front().first, ignored)).second) continue;
    for (const fs::directory_entry& entry : entries_of(queue.front().first)) {
      ++count;
      if (entry.is_directory(ignored)) {
        if (queue.front().second == Reach::all || is_bundle(entry)) queue.emplace_back(entry, Reach::all);
      } else if (const auto file = MappedFile::open(entry.path(), 0)) {
        for (const macho::Slice& slice : macho::slices_of((*file)->bytes()))
          files[{slice.uuid, slice.debug_only ? Kind::dsym : Kind::binary}].push_back(entry.path());
      }
    }
  }
  return files;
}

std::vector<std::string> UuidIndex::find(const std::string& folder, Reach reach, const std::string& uuid,
                                         Kind kind) {
  const std::lock_guard lock(mutex_);
  const auto [files, is_new] = folders_.try_emplace({folder, reach});
  if (is_new) files->second = read(folder, reach);
  const auto found = files->second.find({uuid, kind});
  return found != files->second.end() ? found->second : std::vector<std::string>();
}

}  // namespace tracedec
