#include "core/recorded_places.h"

#include <tuple>

namespace tracedec {

bool RecordedPlaces::Before::operator()(const RecordedPlace& a, const RecordedPlace& b) const {
  const auto key = [](const RecordedPlace& place) {
    return std::tie(place.position, place.ip, place.image, place.basis, place.is_named,
                    place.is_whole_function, place.names);
  };
  return key(a) < key(b);
}

const RecordedPlace& RecordedPlaces::add(RecordedPlace place) {
  place.id = static_cast<std::uint32_t>(places_.size());
  return *places_.insert(std::move(place)).first;
}

}  // namespace tracedec
