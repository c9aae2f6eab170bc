#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/code.h"
#include "core/symbols.h"
#include "symbolize/address_history.h"
#include "symbolize/disassembler.h"
#include "symbolize/image_store.h"
#include "symbolize/place_finder.h"
#include "symbolize/symbols/symbolizer.h"

namespace tracedec {

/// All the code that a recording ran, with its names: this room's one door.
class Program final : public Code, public Symbols {
 public:
  /// Fails only if a file that the user named cannot be used. Recorded images are looked for when first
  /// needed.
  static Result<std::unique_ptr<Program>> load(const Sideband& sideband,
                                               const std::vector<ImageOption>& images, SearchPaths paths);

  explicit Program(SearchPaths paths) : images_(std::move(paths)) {}

  /// One id for each file.
  std::vector<ImageId> images() const { return images_.distinct(); }

  /// For a patch or a window, what it was cut from; for any other id, its image.
  const Image& whole_image(ImageId id) const { return images_.whole_image(id); }
  /// Whether its names come from a list, such as kallsyms, and not from an ELF file.
  bool has_name_list(ImageId id) const { return static_cast<bool>(images_.names(id)); }

  Outline outline(ImageId id) {
    const std::lock_guard lock(naming_);
    return symbolizer_.outline(id);
  }
  BuildTraits build_traits(ImageId id) {
    const std::lock_guard lock(naming_);
    return symbolizer_.build_traits(id);
  }

  /// Not while a trace is being decoded, as it adds images.
  PlaceFinder& places() { return *places_; }

  /// These two are for a session that decodes no trace. The file that is found stays open.
  Image look_for(const std::string& path, const std::string& build_id);
  ImageId add(Image image, NameListReader names = {}) {
    return images_.add(std::move(image), std::move(names));
  }

  /// An image with no code and no names.
  ImageId nowhere() const { return nowhere_; }
  /// Of the kernel's function that goes from one thread to the next, if it has code.
  std::optional<std::uint64_t> switch_address() const { return switch_address_; }
  const std::vector<std::string>& load_warnings() const { return load_warnings_; }
  const UsedFiles& used_files() const { return *images_.paths().used; }

  const AddressSpace& space(std::int32_t pid, Moment moment) const override {
    return history_->at(pid, moment);
  }
  std::optional<Moment> next_change(std::int32_t pid, Moment moment) const override {
    return history_->next_change(pid, moment);
  }
  const Image& image(ImageId id) const override { return images_.image(id); }
  std::optional<Instruction> instruction(Isa isa, Bytes bytes) const override;

  const Function& function_at(ImageId image, std::uint64_t file_offset) override {
    const std::lock_guard lock(naming_);
    return symbolizer_.function_at(image, file_offset);
  }
  const Location& locate(ImageId image, std::uint64_t file_offset) override {
    const std::lock_guard lock(naming_);
    return symbolizer_.locate(image, file_offset);
  }
  std::vector<const Scope*> copies_entered_at(ImageId image, std::uint64_t file_offset) override {
    const std::lock_guard lock(naming_);
    return symbolizer_.copies_entered_at(image, file_offset);
  }
  std::optional<std::uint64_t> landing_pad(ImageId image, std::uint64_t return_offset) override {
    const std::lock_guard lock(naming_);
    return symbolizer_.landing_pad(image, return_offset);
  }
  std::vector<std::string> warnings() const override {
    const std::lock_guard lock(naming_);
    return symbolizer_.warnings();
  }
  std::string disassemble(Isa isa, Bytes bytes, std::uint64_t address) override {
    const std::lock_guard lock(naming_);
    return disassembler_.text(isa, bytes, address);
  }

 private:
  ImageStore images_;
  std::optional<AddressHistory> history_;
  ImageId nowhere_ = 0;
  std::optional<std::uint64_t> switch_address_;
  std::vector<std::string> load_warnings_;
  mutable std::mutex naming_;
  Symbolizer symbolizer_{images_};
  Disassembler disassembler_;
  std::optional<PlaceFinder> places_;
};

}  // namespace tracedec
