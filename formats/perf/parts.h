#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/recording.h"
#include "formats/perf/file_header.h"

namespace tracedec::perf {

/// All files of records, one after the other as if they were one, and where the records of each lie.
struct Parts {
  std::shared_ptr<File> file{};
  std::vector<FileHeader> headers{};
};

/// Adds the files `data.N` that `perf record --threads` leaves in a folder.
void add_thread_files(const std::string& folder, Parts& parts, Recording& recording);

/// Notes what `perf record --kcore` leaves in a folder, if that is there.
void add_kernel_folder(const std::string& folder, Recording& recording);

}  // namespace tracedec::perf
