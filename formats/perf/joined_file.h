#pragma once

#include <utility>

#include "core/trace.h"

namespace tracedec::perf {

/// Stretches of other files, read as one.
class JoinedFile final : public File {
 public:
  explicit JoinedFile(TraceRun bytes) : bytes_(std::move(bytes)) {}
  std::uint64_t size() const override { return bytes_.size(); }
  std::size_t read(std::uint64_t offset, std::span<std::uint8_t> into) const override {
    return bytes_.read(offset, into);
  }
  std::optional<std::uint64_t> origin(std::uint64_t offset) const override {
    return bytes_.input_offset(offset);
  }

 private:
  TraceRun bytes_;
};

}  // namespace tracedec::perf
