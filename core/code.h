#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/address_space.h"
#include "core/files.h"
#include "core/sideband.h"
#include "tracedec/flow.h"

namespace tracedec {

/// A file of code that the recording names, and what came of looking for it.
struct Image {
  std::string path{};  ///< As recorded.
  std::string build_id{};
  Bytes bytes{};           ///< Empty if no fitting file was found.
  std::string found_at{};  ///< Empty too for code that was handed over in memory.
  GapCause cause_if_absent = GapCause::missing_image;
  std::vector<std::string> searched{};
  std::uint64_t first_offset = 0;    ///< Of `bytes`, which may be a small part of the image.
  std::optional<ImageId> patched{};  ///< The image that this changes a little of. It has the same offsets.

  /// All that there is from an offset on.
  Bytes at(std::uint64_t offset) const {
    return offset - first_offset < bytes.size() ? bytes.subspan(offset - first_offset) : Bytes();
  }
};

/// Whether the trace is whole, and only the code to follow it with is absent.
inline bool lacks_code(GapCause cause) {
  return cause == GapCause::missing_image || cause == GapCause::wrong_image || cause == GapCause::guest;
}

/// For `Code::space`: a virtual machine, which has only the code that the user gave.
inline constexpr std::int32_t guest_pid = INT32_MIN;

/// Instructions that do not branch, or not as their class says, and that trace packets refer to.
enum class Effect : std::uint8_t {
  none,
  ptwrite,
  sets_page_table,
  enters_guest,
  recent,   ///< From an extension that a reference engine may take for something else.
  barrier,  ///< Traced like a branch to the next instruction. Ends a block.
  wait,     ///< Likewise, but only by some trace units.
};

struct Instruction {
  std::uint8_t length = 0;
  Branch branch = Branch::none;
  bool direct = false;
  bool changes_isa = false;
  Effect effect = Effect::none;
  std::int64_t displacement = 0;
};

/// The code that a recording ran. Any thread may call it.
class Code {
 public:
  virtual ~Code() = default;

  virtual const AddressSpace& space(std::int32_t pid, Moment moment) const = 0;

  /// The first moment after `moment` at which `space` gives another answer.
  virtual std::optional<Moment> next_change(std::int32_t pid, Moment moment) const = 0;

  /// Looks for the file on first use.
  virtual const Image& image(ImageId id) const = 0;

  /// The instruction at the start of `bytes`, if there is a valid one.
  virtual std::optional<Instruction> instruction(Isa isa, Bytes bytes) const = 0;
};

}  // namespace tracedec
