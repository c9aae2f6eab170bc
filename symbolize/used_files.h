#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "core/files.h"

namespace tracedec {

/// The files that searches have found, each under a name at which the same search would find it with only the
/// folders `symfs` and `debug` to look in. Any thread may add to it.
class UsedFiles {
 public:
  /// Takes the first of the names that no other contents have. The bytes must outlive this.
  void add(Bytes contents, const std::vector<std::string>& names);

  std::map<std::string, Bytes> by_name() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Bytes> files_;
};

}  // namespace tracedec
