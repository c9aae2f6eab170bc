#include "pipeline/watch.h"

#include <filesystem>

#include "pipeline/session_state.h"

namespace tracedec {

void set_watch(Session& session, Watch watch) { state_of(session).watch = std::move(watch); }

void remove_temporary_folders() {
  namespace fs = std::filesystem;
  const fs::path prefix = temporary_prefix();
  std::error_code error;
  for (fs::directory_iterator entry(prefix.parent_path(), error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(prefix.filename().string())) continue;
    // Another thread may still be unpacking into it.
    for (int tries = 0; tries < 100 && fs::exists(entry->path(), error); ++tries)
      fs::remove_all(entry->path(), error);
  }
}

}  // namespace tracedec
