#pragma once

#include <cstddef>
#include <optional>

#include "core/files.h"

namespace tracedec::perf {

/// Where two copies of one ring buffer meet: `earlier` up to `earlier_end`, and `later` from `later_begin`,
/// hold each byte once.
struct Seam {
  std::size_t earlier_end;
  std::size_t later_begin;
};

/// None unless they share a sync point and all that follows it in `earlier`. Less would prove nothing, as a
/// loop gives the same bytes again and again; and without a shared sync point nothing is decoded twice.
std::optional<Seam> find_seam(Bytes earlier, Bytes later, Bytes sync_marker);

}  // namespace tracedec::perf
