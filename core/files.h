#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tracedec/result.h"

namespace tracedec {

using Bytes = std::span<const std::uint8_t>;

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes bytes_of(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// Bytes that any thread can read at any offset. Recordings are read rather than mapped, so that memory
/// does not grow with their length and a file that shrinks gives a short read, not a signal.
class File {
 public:
  virtual ~File() = default;

  virtual std::uint64_t size() const = 0;

  /// Returns how many bytes were read: fewer than asked for only at the end or after an I/O error.
  virtual std::size_t read(std::uint64_t offset, std::span<std::uint8_t> into) const = 0;

  /// For a file that is a view of another, such as one source's bytes out of frames: where a byte lies there.
  virtual std::optional<std::uint64_t> origin(std::uint64_t /*offset*/) const { return std::nullopt; }
};

/// A nameless temporary file, for bytes that cannot be read twice where they came from.
class Spool : public File {
 public:
  virtual std::optional<Error> append(Bytes bytes) = 0;
};

/// Opens a file, or standard input for "-". What cannot be seeked is spooled first.
Result<std::shared_ptr<File>> open_file(const std::string& path);

/// For a path that the user did not name. It never waits for a FIFO or opens a device.
Result<std::shared_ptr<File>> open_regular_file(const std::string& path);

/// The bytes must outlive the file.
std::shared_ptr<File> borrow_memory(Bytes bytes);

/// TMPDIR, or its default.
std::string temporary_folder();

/// The start of the path of each temporary file and folder of this process, and of no other's.
std::string temporary_prefix();

/// Made under `temporary_prefix`, and unlinked at once.
Result<std::shared_ptr<Spool>> create_spool();

}  // namespace tracedec
