#include "formats/apple/backtraces.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>

namespace tracedec::apple {
namespace {

using Shape = Values::Shape;

/// Without a binary to tell, arm64 shows in that every leaf has the same bias from a multiple of four.
bool looks_like_arm(const Values& values) {
  for (const Values::Binary& binary : values.binaries.all()) {
    if (binary.architecture != 0) return values.texts[binary.architecture].starts_with("arm64");
  }
  std::set<std::uint64_t> remainders;
  for (std::uint64_t list = 0; list < values.lists.size(); list += values.length_of(list) + 2) {
    if (values.length_of(list) > 0 && values.shape_of(list) != Shape::fragment)
      remainders.insert(values.frames[*values.frames_of(list)].address % 4);
  }
  return remainders.size() == 1 && *remainders.begin() <= 1;
}

}  // namespace

Backtraces::Backtraces(const Values& values, RecordedPlaces& places, Leaves leaves)
    : values_(values),
      places_(places),
      leaves_(leaves),
      is_arm_(looks_like_arm(values)),
      known_(values.frames.all().size()) {
  for (std::uint32_t i = 0; i < known_.size(); ++i)
    known_[i] = {values.frames[i].address, values.frames[i].name};
}

/// Inlined frames share an address, and so do the frames of a recursion, whose names repeat.
std::size_t Backtraces::period_of(Frames frames) const {
  const auto name = [&](std::uint32_t frame) { return known_[frame].name; };
  for (std::size_t period = 1; period < frames.size(); ++period) {
    if (frames.size() % period == 0 &&
        std::ranges::equal(frames.subspan(period), frames.first(frames.size() - period), {}, name, name))
      return period;
  }
  return frames.size();
}

std::uint64_t Backtraces::pc_of(const Values::Frame& leaf, Shape shape) const {
  if (leaves_ == Leaves::exact || shape == Shape::raw) return leaf.address;
  const std::string_view architecture = values_.texts[values_.binaries[leaf.binary].architecture];
  if (architecture.empty() ? is_arm_ : architecture.starts_with("arm64"))
    return leaf.address & ~std::uint64_t{3};
  return shape == Shape::frames ? leaf.address - 1 : leaf.address;
}

Backtraces::Level Backtraces::level_of(Frames frames, bool is_leaf, Shape shape) {
  Known& known = known_[frames.back()];
  const RecordedPlace** place = is_leaf ? &known.as_leaf : &known.as_caller;
  if (is_leaf && std::exchange(known.leaf_shape, shape) != shape) known.as_leaf = nullptr;
  if (frames.size() > 1) {
    key_.assign(frames.begin(), frames.end());
    key_.push_back(is_leaf ? static_cast<std::uint32_t>(shape) + 1 : 0);
    place = &inlined_[key_];
  }
  if (*place == nullptr) {
    // A caller's address is the return address or up to two less, so the byte before it is in the call.
    const std::uint64_t inside = is_leaf ? pc_of(values_.frames[frames.front()], shape) : known.address - 1;
    *place = &place_of(frames, known.address != 0 ? inside : no_address);
  }
  return {*place, known.name};
}

void Backtraces::expand(std::uint64_t list, std::vector<Level>& levels, std::size_t limit) {
  const std::size_t before = levels.size();
  const Shape shape = values_.shape_of(list);
  auto next = values_.frames_of(list);
  for (std::uint32_t left = values_.length_of(list); left > 0 && levels.size() - before < limit;) {
    const std::uint64_t address = known_[*next].address;
    run_.clear();
    do {
      run_.push_back(*next++);
    } while (--left > 0 && address != 0 && known_[*next].address == address);
    const std::size_t period = period_of(run_);
    for (std::size_t first = 0; first < run_.size(); first += period)
      levels.push_back(level_of(Frames(run_).subspan(first, period), levels.size() == before, shape));
  }
}

RecordedPlace Backtraces::place_in(const Values::Binary& binary, std::uint64_t address) {
  RecordedPlace place{.basis = RecordedPlace::Basis::load_address, .position = address, .ip = address};
  if (binary.path == 0 && binary.uuid == 0) return place;
  place.image = &places_.add(
      RecordedImage{std::string(values_.texts[binary.path]), std::string(values_.texts[binary.uuid])});
  const bool is_placed =
      binary.has_load_address != 0 && address != no_address && address >= binary.load_address;
  place.position = is_placed ? address - binary.load_address : no_address;
  return place;
}

RecordedPlace::Name Backtraces::name_of(const Values::Frame& frame) const {
  return {frame.name != 0 ? std::string(values_.texts[frame.name]) : fmt::format("{:#x}", frame.address),
          std::string(values_.texts[frame.file]), frame.line};
}

const RecordedPlace& Backtraces::place_of(Frames frames, std::uint64_t address) {
  const Values::Frame& real = values_.frames[frames.back()];
  const std::uint32_t binary = real.binary != 0 ? real.binary : values_.frames[frames.front()].binary;
  RecordedPlace place = place_in(values_.binaries[binary], address);
  for (const std::uint32_t frame : frames) place.names.push_back(name_of(values_.frames[frame]));
  place.is_named = real.name != 0;
  return places_.add(std::move(place));
}

RecordedPlace Backtraces::describe_function(const Values::Location& location, const Values::Frame& leaf) {
  const std::string_view label = values_.texts[location.label];
  const std::size_t split = label.rfind("  ");
  const std::string_view name = label.substr(0, split);
  RecordedPlace place;
  if (location.uuid == 0) {
    place = place_in(values_.binaries[leaf.binary], leaf.address != 0 ? leaf.address : no_address);
  } else {
    const std::vector<Values::Binary>& all = values_.binaries.all();
    const auto binary = all[leaf.binary].uuid == location.uuid
                            ? all.begin() + leaf.binary
                            : std::ranges::find(all, location.uuid, &Values::Binary::uuid);
    if (binary != all.end()) {
      place = place_in(*binary,
                       binary->has_load_address != 0 ? binary->load_address + location.offset : no_address);
    } else {
      const std::string_view image = split != std::string_view::npos ? label.substr(split + 2) : "";
      place.image =
          &places_.add(RecordedImage{std::string(image), std::string(values_.texts[location.uuid])});
    }
    place.basis = RecordedPlace::Basis::load_address;
    place.position = location.offset;
  }
  const bool is_leaf =
      name.empty() || name == values_.texts[leaf.name] || (leaf.name == 0 && is_address(name));
  if (is_leaf && leaf != Values::Frame{}) place.names.push_back(name_of(leaf));
  if (place.names.empty() && !name.empty()) place.names.emplace_back();
  if (!name.empty()) place.names.front().function = name;
  place.is_named = name.empty() ? leaf.name != 0 : !is_address(name);
  return place;
}

const RecordedPlace& Backtraces::function_at(std::uint32_t location, std::uint64_t list) {
  const std::uint32_t leaf = values_.length_of(list) > 0 ? *values_.frames_of(list) : 0;
  Known& known = known_[leaf];
  if (known.function != nullptr && known.location == location) return *known.function;
  const RecordedPlace*& function = functions_[std::uint64_t{location} << 32 | leaf];
  if (function == nullptr)
    function = &places_.add(describe_function(values_.locations[location], values_.frames[leaf]));
  known.location = location;
  return *(known.function = function);
}

}  // namespace tracedec::apple
