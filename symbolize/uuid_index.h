#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace tracedec {

/// The Mach-O files in folders, by UUID. Each folder is read once. Any thread may ask.
class UuidIndex {
 public:
  enum class Reach : std::uint8_t {
    bundles,  ///< The folder's own files, and those in its .dSYM, .app and like folders.
    all,
  };
  enum class Kind : std::uint8_t { binary, dsym };

  /// Nearest first, then by name.
  std::vector<std::string> find(const std::string& folder, Reach reach, const std::string& uuid, Kind kind);

 private:
  using Files = std::map<std::pair<std::string, Kind>, std::vector<std::string>>;

  static Files read(const std::string& folder, Reach reach);

  std::mutex mutex_;
  std::map<std::pair<std::string, Reach>, Files> folders_;
};

}  // namespace tracedec
