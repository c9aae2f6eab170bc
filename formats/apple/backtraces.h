#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "core/recorded_places.h"
#include "formats/apple/values.h"

namespace tracedec::apple {

/// Turns an export's lists of frames into places, once all of it has been read.
class Backtraces {
 public:
  /// A real frame, with all that is inlined at its address.
  struct Level {
    const RecordedPlace* place = nullptr;
    std::uint32_t name = 0;  ///< Of the real function, if it has one.
  };
  /// Profiles add 1 to the address of the leaf, from Xcode 14 on.
  enum class Leaves : std::uint8_t { exact, biased };

  Backtraces(const Values& values, RecordedPlaces& places, Leaves leaves);

  /// Appends levels, innermost first: `limit` of them or more, if it has that many.
  void expand(std::uint64_t list, std::vector<Level>& levels, std::size_t limit = ~std::size_t{0});

  /// The function of an interval. Its backtrace has the image's path and the source.
  const RecordedPlace& function_at(std::uint32_t location, std::uint64_t list);

 private:
  using Frames = std::span<const std::uint32_t>;

  std::size_t period_of(Frames frames) const;
  std::uint64_t pc_of(const Values::Frame& leaf, Values::Shape shape) const;
  const RecordedPlace& place_of(Frames frames, std::uint64_t address);
  RecordedPlace place_in(const Values::Binary& binary, std::uint64_t address);
  RecordedPlace::Name name_of(const Values::Frame& frame) const;
  RecordedPlace describe_function(const Values::Location& location, const Values::Frame& leaf);

  Level level_of(Frames frames, bool is_leaf, Values::Shape shape);

  /// All that a row usually needs of a frame, in one cache line.
  struct alignas(64) Known {
    std::uint64_t address = 0;
    std::uint32_t name = 0;
    Values::Shape leaf_shape{};
    const RecordedPlace* as_caller = nullptr;
    const RecordedPlace* as_leaf = nullptr;
    const RecordedPlace* function = nullptr;  // That of the last interval with this leaf,
    std::uint32_t location = 0;               // which had this location.
  };

  const Values& values_;
  RecordedPlaces& places_;
  Leaves leaves_;
  bool is_arm_;  // For code that does not say.
  std::vector<std::uint32_t> run_;
  std::vector<Known> known_;
  std::map<std::vector<std::uint32_t>, const RecordedPlace*> inlined_;  // By frames, and how they are biased.
  std::vector<std::uint32_t> key_;
  std::unordered_map<std::uint64_t, const RecordedPlace*> functions_;
};

}  // namespace tracedec::apple
