#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/files.h"
#include "core/scope.h"
#include "tracedec/flow.h"

namespace tracedec {

/// Names and text for code. Flow never depends on it. Any thread may call it, but only one at a time
/// gets an answer.
class Symbols {
 public:
  virtual ~Symbols() = default;

  /// Never fails: each stretch that nothing covers is a function that is out of range. All ids of one file
  /// give the same objects, and no answer depends on what was asked before.
  virtual const Function& function_at(ImageId image, std::uint64_t file_offset) = 0;

  /// The innermost scope and its line. Never fails; the scope's function is the one that `function_at` gives.
  virtual const Location& locate(ImageId image, std::uint64_t file_offset) = 0;

  /// The inlined copies whose `entry` is this instruction, outermost first. It need not be their own.
  virtual std::vector<const Scope*> copies_entered_at(ImageId /*image*/, std::uint64_t /*file_offset*/) {
    return {};
  }

  /// The file offset where an exception lands that is thrown through the call that returns to
  /// `return_offset`.
  virtual std::optional<std::uint64_t> landing_pad(ImageId image, std::uint64_t return_offset) = 0;

  /// What was wrong with the debug information read so far. Each names the file, the cause and what to do.
  virtual std::vector<std::string> warnings() const = 0;

  /// `bytes` is exactly one instruction.
  virtual std::string disassemble(Isa isa, Bytes bytes, std::uint64_t address) = 0;
};

}  // namespace tracedec
