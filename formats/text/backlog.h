#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/by_id.h"
#include "core/files.h"
#include "formats/text/output.h"

namespace tracedec {

/// Parts of a file that are written side by side, and wait in one spool until it is their turn.
class Backlog {
 public:
  void write(std::size_t part, std::string_view bytes);
  std::uint64_t size(std::size_t part) { return parts_[part].size; }

  void copy(std::size_t part, Output& output);

  /// After one, bytes are missing.
  const std::optional<Error>& error() const { return error_; }

 private:
  struct Chunk {
    std::uint64_t offset;
    std::size_t size;
  };
  struct Part {
    std::vector<Chunk> spooled{};
    std::string rest{};
    std::uint64_t size = 0;
  };

  void spool(Part& part);

  ById<Part> parts_;
  std::size_t in_memory_ = 0;
  std::shared_ptr<Spool> spool_;
  std::optional<Error> error_;
};

}  // namespace tracedec
