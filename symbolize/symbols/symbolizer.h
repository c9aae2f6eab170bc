#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/outline.h"
#include "core/recorded_places.h"
#include "core/scope.h"
#include "symbolize/build_traits.h"
#include "symbolize/image_store.h"

namespace tracedec {

/// Answers the questions of `Symbols` about names, reading each image when it is first asked about.
class Symbolizer {
 public:
  explicit Symbolizer(const ImageStore& images);
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;
  ~Symbolizer();

  const Function& function_at(ImageId image, std::uint64_t file_offset);
  const Location& locate(ImageId image, std::uint64_t file_offset);
  std::vector<const Scope*> copies_entered_at(ImageId image, std::uint64_t file_offset);
  std::optional<std::uint64_t> landing_pad(ImageId image, std::uint64_t return_offset);
  Outline outline(ImageId image);
  BuildTraits build_traits(ImageId image);
  /// By the names that the recording has for it.
  const Location& locate(const RecordedPlace& place);
  const Location& line_in(const Scope& scope, std::string_view file, std::uint32_t line);
  /// Without segments if nothing describes the image.
  const elf::Layout& layout(ImageId image);
  std::vector<std::string> warnings() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tracedec
