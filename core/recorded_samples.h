#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/profile.h"
#include "core/sideband.h"

namespace tracedec {

struct SampledEvent {
  std::string name{};
  std::optional<Weight> measures{};  ///< What its periods count, if that has a name.
};

struct RecordedSample {
  Moment moment = 0;
  std::optional<std::uint64_t> time_ns{};
  std::int32_t cpu = unknown_id;
  std::int32_t pid = unknown_id;
  std::int32_t tid = unknown_id;
  std::uint32_t event = 0;
  std::uint64_t period = 1;
  bool in_guest = false;
  /// Innermost first, and never empty. A caller's address lies in its call, not after it.
  std::span<const std::uint64_t> stack{};
};

/// The samples of a recording, which are read again each time that they are needed.
struct SampleSource {
  using Visitor = std::function<void(const RecordedSample&)>;

  std::vector<SampledEvent> events{};  ///< Those that have samples.
  std::vector<std::string> warnings{};
  std::function<void(const Visitor&)> for_each{};  ///< In file order.
};

}  // namespace tracedec
