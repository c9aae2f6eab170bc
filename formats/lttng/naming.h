#pragma once

#include <unordered_map>

#include "core/recorded_calls.h"
#include "formats/lttng/images.h"

namespace tracedec::lttng {

/// Turns addresses into places, for one pass: time must not go back.
class Naming {
 public:
  Naming(const Images& images, RecordedPlaces& places) : images_(images), places_(places) {}

  /// Address 0 is a function that the trace does not name.
  const RecordedPlace& function(const CallMoment& at, std::uint64_t address) {
    return place(at, address, false);
  }
  const RecordedPlace& call_site(const CallMoment& at, std::uint64_t return_address) {
    return place(at, return_address - 1, true);
  }

  /// Whether a function lay in no known image.
  bool has_strays() const { return has_strays_; }

 private:
  struct Known {
    const RecordedPlace* place = nullptr;
    std::uint64_t until_ns = 0;
  };

  const RecordedPlace& place(const CallMoment& at, std::uint64_t address, bool is_call_site);

  const Images& images_;
  RecordedPlaces& places_;
  bool has_strays_ = false;
  std::unordered_map<std::int32_t, std::unordered_map<std::uint64_t, Known>> known_;  // By pid and address.
};

}  // namespace tracedec::lttng
