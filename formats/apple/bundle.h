#pragma once

#include "core/recording.h"
#include "tracedec/options.h"

/// The .trace bundles that Instruments saves.
namespace tracedec::apple {

enum class BundleAccess : std::uint8_t {
  direct,   ///< Only the Time Profiler's tables can be read so.
  xctrace,  ///< Directly if that fails.
};

bool is_bundle(const std::string& folder);

Result<Recording> read_bundle_by(BundleAccess access, const std::string& folder, const Options& options);

/// Through xctrace on macOS, and directly elsewhere.
Result<Recording> read_bundle(const std::string& folder, const Options& options);

}  // namespace tracedec::apple
