#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include <sys/types.h>

#include "generator/bytes.h"

namespace tracedec::generator {

/// A program and its arguments.
using Command = std::vector<std::string>;

/// A program running under qemu-user with the plugin, and the pipe that the plugin writes to.
/// It has no input and no environment, and its standard output is discarded.
class QemuProcess {
 public:
  QemuProcess(const Command& emulator, const Command& command);
  QemuProcess(const QemuProcess&) = delete;
  QemuProcess& operator=(const QemuProcess&) = delete;
  ~QemuProcess();

  bool at_end() { return position_ == filled_ && !refill(); }

  void read(void* out, std::size_t size) {
    if (size > filled_ - position_) return read_across_refills(static_cast<std::uint8_t*>(out), size);
    std::memcpy(out, buffer_.data() + position_, size);
    position_ += size;
  }

  /// Once `at_end`: returns the exit status, or throws if a signal ended the program.
  int wait();

 private:
  bool refill();
  void read_across_refills(std::uint8_t* out, std::size_t size);

  pid_t pid_ = 0;
  int pipe_ = -1;
  Bytes buffer_ = Bytes(64 * 1024);
  std::size_t position_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace tracedec::generator
