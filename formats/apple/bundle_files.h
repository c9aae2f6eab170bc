#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/files.h"

namespace tracedec::apple {

/// The files of a .trace bundle, any of which may be a zlib stream. Names count from the bundle.
class BundleFiles {
 public:
  explicit BundleFiles(std::string folder) : folder_(std::move(folder)) {}

  /// The names in a folder, sorted.
  std::vector<std::string> list(const std::string& name) const;

  /// Unpacked as far as it can be. Empty if there is no such file.
  std::shared_ptr<File> open(const std::string& name);
  std::vector<std::uint8_t> read(const std::string& name);

  const std::set<std::string>& opened() const { return opened_; }

  /// What kept a file from being read that is no fault of the bundle, if anything did.
  const std::optional<Error>& failure() const { return failure_; }

 private:
  std::shared_ptr<File> open_packed(const std::string& name);

  std::string folder_;
  std::set<std::string> opened_;
  std::optional<Error> failure_;
};

}  // namespace tracedec::apple
