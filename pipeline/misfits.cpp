#include "pipeline/misfits.h"

#include <algorithm>

#include <fmt/core.h>

#include "formats/text/text.h"

namespace tracedec {

void Misfits::blame(Gap& gap, const AddressSpace& space, std::uint64_t address) {
  const auto mapping = space.find(address);
  if (!mapping) return;
  const Image& image = code_.image(mapping->image);
  if (!gap.detail.ends_with(image.path)) gap.detail += ", in " + image.path;
  if (!image.build_id.empty()) return;
  Suspect& suspect = suspects_[image.path];
  suspect.found_at = image.found_at;
  ++suspect.mismatches;
}

std::vector<std::string> Misfits::warnings() const {
  std::uint64_t most = 0;
  for (const auto& [path, suspect] : suspects_) most = std::max(most, suspect.mismatches);
  std::vector<std::string> warnings;
  for (const auto& [path, suspect] : suspects_) {
    // Flow that went astray in a wrong image makes a few mismatches in its callers too.
    if (suspect.mismatches < most / 10) continue;
    const bool is_elsewhere = !suspect.found_at.empty() && suspect.found_at != path;
    warnings.push_back(fmt::format(
        "{}{} does not fit the trace in {}, and the recording has no build id for it; unless the trace is "
        "damaged, it is not the build that ran and its flow is wrong: give that build with --symfs or "
        "--image",
        path, is_elsewhere ? fmt::format(" (read from {})", suspect.found_at) : "",
        text::counted(suspect.mismatches, "place")));
  }
  return warnings;
}

}  // namespace tracedec
