#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/profile.h"
#include "core/recorded_places.h"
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
  /// Innermost first. A caller's address lies in its call, not after it. Only one of these is empty.
  std::span<const std::uint64_t> stack{};
  std::span<const RecordedPlace* const> places{};
  std::string_view comm{};  ///< If the side-band does not name the thread. Lives as long as the recording.
  /// If the source has `measures`: all that it stands for, which may be many samples.
  const Weights* weights = nullptr;

  std::uint64_t ip() const { return places.empty() ? stack.front() : places.front()->ip; }
};

/// The samples of a recording, which are read again each time that they are needed.
struct SampleSource {
  using Visitor = std::function<void(const RecordedSample&)>;

  std::vector<SampledEvent> events{};  ///< Those that have samples.
  std::optional<Measures> measures{};  ///< If a sample weighs more than its event's period.
  std::vector<std::string> warnings{};
  std::function<void(const Visitor&)> for_each{};  ///< In file order.
  /// If set: pairs of a callee and its caller, each with the weight of the samples that had it on their
  /// stacks.
  std::function<void(const Visitor&)> for_each_arc{};
};

}  // namespace tracedec
