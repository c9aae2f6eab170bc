#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/code.h"
#include "core/symbols.h"
#include "symbolize/address_history.h"
#include "symbolize/disassembler.h"
#include "symbolize/image_store.h"

namespace tracedec {

/// All the code that a recording ran, with its names: this room's one door.
class Program final : public Code, public Symbols {
 public:
  /// Fails only if one of `images` cannot be used. Recorded images are looked for when first needed.
  static Result<std::unique_ptr<Program>> load(const Sideband& sideband,
                                               const std::vector<ImageOption>& images, SearchPaths paths);

  explicit Program(SearchPaths paths) : images_(std::move(paths)) {}

  /// One id for each file.
  std::vector<ImageId> images() const { return images_.distinct(); }

  const AddressSpace& space(std::int32_t pid, Moment moment) const override {
    return history_->at(pid, moment);
  }
  std::optional<Moment> next_change(std::int32_t pid, Moment moment) const override {
    return history_->next_change(pid, moment);
  }
  const Image& image(ImageId id) const override { return images_.image(id); }
  std::optional<Instruction> instruction(Isa isa, Bytes bytes) const override;

  std::optional<Symbol> symbol_at(ImageId image, std::uint64_t file_offset) override {
    return images_.symbol_at(image, file_offset);
  }
  const Function& function_at(ImageId image, std::uint64_t file_offset) override {
    return *locate(image, file_offset).scope->function;
  }
  const Location& locate(ImageId image, std::uint64_t file_offset) override {
    return images_.locate(image, file_offset);
  }
  std::optional<std::uint64_t> landing_pad(ImageId, std::uint64_t) override { return std::nullopt; }
  std::vector<std::string> warnings() const override { return {}; }
  std::string disassemble(Isa isa, Bytes bytes, std::uint64_t address) override {
    return disassembler_.text(isa, bytes, address);
  }

 private:
  ImageStore images_;
  std::optional<AddressHistory> history_;
  Disassembler disassembler_;
};

}  // namespace tracedec
