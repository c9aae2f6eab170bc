#pragma once

#include <memory>
#include <string>

#include "core/files.h"
#include "tracedec/result.h"

namespace tracedec {

/// The bytes of a regular file, in memory for as long as this lives.
class MappedFile {
 public:
  /// The error gives only the reason, and is empty if there is no such file. Never blocks on a FIFO.
  static Result<std::unique_ptr<MappedFile>> open(const std::string& path);

  explicit MappedFile(Bytes mapping) : bytes_(mapping) {}
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  Bytes bytes() const { return bytes_; }

 private:
  Bytes bytes_;
};

}  // namespace tracedec
