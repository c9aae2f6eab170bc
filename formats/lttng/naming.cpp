#include "formats/lttng/naming.h"

#include <fmt/core.h>

#include "core/files.h"

namespace tracedec::lttng {

const RecordedPlace& Naming::place(const CallMoment& at, std::uint64_t address, bool is_call_site) {
  Known& known = known_[at.pid][address];
  if (at.time_ns < known.until_ns) return *known.place;
  RecordedPlace place{.basis = RecordedPlace::Basis::link, .is_named = false};
  std::string name = "[unknown]";
  if (address != 0) {
    place.position = place.ip = address;
    name = fmt::format("{:#x}", address);
  }
  if (const Images::Mapping* mapping = images_.find(at.pid, at.comm, address, at.time_ns)) {
    place.image = &places_.add(mapping->image);
    if (mapping->is_pic) place.position -= mapping->base;
    name = fmt::format("{}+{:#x}", file_name(mapping->image.path), place.position);
  }
  if (!is_call_site && address != 0 && place.image == nullptr) has_strays_ = true;
  if (!is_call_site) place.names.push_back({std::move(name)});
  known = {&places_.add(std::move(place)), images_.next_change(at.pid, at.time_ns)};
  return *known.place;
}

}  // namespace tracedec::lttng
