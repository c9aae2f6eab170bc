#pragma once

#include <string>
#include <vector>

#include "core/recording.h"

namespace tracedec::oprofile {

/// Adds what operf.log says of a run: the last, or with `runs_back` an earlier one. The recording must have
/// its samples.
void add_log(const std::vector<std::string>& lines, std::size_t runs_back, Recording& recording);

}  // namespace tracedec::oprofile
