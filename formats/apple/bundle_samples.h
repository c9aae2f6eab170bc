#pragma once

#include "core/recording.h"
#include "formats/apple/bundle_tables.h"

namespace tracedec::apple {

struct BundleRun {
  std::uint64_t number = 0;
  std::string folder{};
  std::vector<Store> stores{};
};

/// From the run's time-profile table, or else from time-sample. It has no samples if neither has rows.
Result<Recording> read_time_profile(const std::shared_ptr<BundleFiles>& files, const BundleRun& run);

}  // namespace tracedec::apple
