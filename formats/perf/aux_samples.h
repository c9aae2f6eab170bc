#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "core/recording.h"
#include "formats/perf/events.h"
#include "formats/perf/record.h"
#include "formats/perf/sample.h"

namespace tracedec::perf {

/// Collects the stretches of trace that samples carry.
class AuxSamples {
 public:
  AuxSamples(const File& file, const Events& events) : file_(file), events_(events) {}

  /// Fails only if trace from a compressed record cannot be spooled.
  std::optional<Error> add(const Record& record, const Sample& sample);

  bool empty() const { return streams_.empty(); }
  std::optional<std::uint64_t> first_time_ns() const { return first_time_ns_; }

  /// Adds a stream for each CPU, or for each thread where the CPU is not known. Samples that overlap
  /// become one run.
  void finish(bool timed, Bytes sync_marker, Recording& recording);

 private:
  struct Stretch {
    TraceChunk chunk;
    Origin origin;
  };
  using CpuAndThread = std::pair<std::int32_t, std::int32_t>;

  const File& file_;
  const Events& events_;
  std::shared_ptr<Spool> spool_;
  std::map<CpuAndThread, std::vector<Stretch>> streams_;
  std::optional<std::uint64_t> first_time_ns_;
};

}  // namespace tracedec::perf
