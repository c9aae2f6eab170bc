#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "core/block_table.h"
#include "core/symbols.h"
#include "tracedec/stage.h"

namespace tracedec::test {

/// Functions in a toy instruction set, and flow through them, both as text:
///
///     ToyProgram program("main:ncr f:nr");
///     program.run("main f main+2", stage);
///
/// Instructions: `n` no branch, `b` conditional branch, `j` indirect jump, `c` call, `r` return, `s` system
/// call, `i` return from an interrupt. An instruction's line is its index in the function.
///
/// Flow: a place stands for the block that starts there, and `place/N` for its first N instructions. Events
/// are `off`, `on`, `irq`, `missing` and `overflow`, each with an optional `@place`. A `|` starts a new
/// batch.
class ToyProgram final : public Code, public Symbols {
 public:
  explicit ToyProgram(std::string_view functions);

  /// Also finishes the stage.
  void run(std::string_view flow, Stage& stage);

  const AddressSpace& space(std::int32_t /*pid*/, Moment /*moment*/) const override { return space_; }
  std::optional<Moment> next_change(std::int32_t /*pid*/, Moment /*moment*/) const override { return {}; }
  const Image& image(ImageId /*id*/) const override { return image_; }
  std::optional<Instruction> instruction(Isa isa, Bytes bytes) const override;

  const Function& function_at(ImageId image, std::uint64_t offset) override {
    return *locate(image, offset).scope->function;
  }
  const Location& locate(ImageId /*image*/, std::uint64_t offset) override {
    return locations_.at(offset / 2);
  }
  std::optional<std::uint64_t> landing_pad(ImageId /*image*/, std::uint64_t /*offset*/) override {
    return {};
  }
  std::vector<std::string> warnings() const override { return {}; }
  std::string disassemble(Isa /*isa*/, Bytes bytes, std::uint64_t /*address*/) override {
    return {bytes.begin(), bytes.end()};
  }

  BlockTable table{*this};

 private:
  std::uint64_t address_of(std::string_view place) const;

  std::vector<std::uint8_t> code_;
  Image image_;
  AddressSpace space_;
  std::deque<Origin> origins_;
  std::deque<Function> functions_;
  std::deque<Scope> scopes_;
  std::deque<Location> locations_;
};

}  // namespace tracedec::test
