#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/scope.h"

/// Code as another profiler's recording names it: by its image and perhaps its function, with no mappings.
namespace tracedec {

struct RecordedImage {
  std::string path{};
  std::string id{};           ///< A build id or a UUID, in lower-case hex. Empty if none was recorded.
  std::int64_t modified = 0;  ///< In seconds since 1970; 0 if unknown.
  /// The lowest file offset that ran, if they may all count from the start of the code's mapping instead.
  std::uint64_t lowest_offset = no_address;

  auto operator<=>(const RecordedImage&) const = default;
};

struct RecordedPlace {
  /// What `position` counts from.
  enum class Basis : std::uint8_t {
    file,          ///< The start of the image's file.
    link,          ///< Nothing: it is the address that `nm` shows.
    load_address,  ///< The image's lowest segment.
    text,          ///< The start of the kernel's or a module's `.text`.
  };
  struct Name {
    std::string function{};
    std::string file{};
    std::uint32_t line = 0;

    auto operator<=>(const Name&) const = default;
  };

  const RecordedImage* image = nullptr;  ///< If null, `position` is an address, for `--image` or the kernel.
  Basis basis{};
  std::uint64_t position = no_address;  ///< Of a byte of the instruction; of a caller, in its call.
  std::uint64_t ip = no_address;        ///< What is shown as its address.
  /// Innermost first, ending at the real function. They are used unless the image is found and names it.
  std::vector<Name> names{};
  bool is_named = true;            ///< False if `names` only has an address in words.
  bool is_whole_function = false;  ///< It is anywhere in the real function at `position`.

  /// Small and dense; set by the table.
  std::uint32_t id = 0;
};

/// Keeps one object for each distinct image, place and text, for as long as the recording. A reader may add
/// to it while it is read.
class RecordedPlaces {
 public:
  const RecordedImage& add(RecordedImage image) { return *images_.insert(std::move(image)).first; }
  const RecordedPlace& add(RecordedPlace place);
  std::string_view keep(std::string_view text) { return *texts_.emplace(text).first; }

  const std::set<RecordedImage>& images() const { return images_; }

 private:
  struct Before {
    bool operator()(const RecordedPlace& a, const RecordedPlace& b) const;
  };

  std::set<RecordedImage> images_;
  std::set<RecordedPlace, Before> places_;
  std::set<std::string, std::less<>> texts_;
};

/// Gives recorded places the same scopes and lines as other code. Only the thread that runs the session may
/// call it.
class RecordedSymbols {
 public:
  virtual ~RecordedSymbols() = default;

  /// Never fails.
  virtual const Location& locate(const RecordedPlace& place) = 0;

  /// The location of any line in a scope.
  virtual const Location& line_in(const Scope& scope, std::string_view file, std::uint32_t line) = 0;
};

}  // namespace tracedec
