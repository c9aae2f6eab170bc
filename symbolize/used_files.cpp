#include "symbolize/used_files.h"

#include <algorithm>

namespace tracedec {

void UsedFiles::add(Bytes contents, const std::vector<std::string>& names) {
  const std::lock_guard lock(mutex_);
  for (const std::string& name : names) {
    const auto [kept, is_new] = files_.try_emplace(name, contents);
    if (is_new || kept->second.data() == contents.data() || std::ranges::equal(kept->second, contents))
      return;
  }
}

std::map<std::string, Bytes> UsedFiles::by_name() const {
  const std::lock_guard lock(mutex_);
  return files_;
}

}  // namespace tracedec
