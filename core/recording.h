#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/files.h"
#include "core/recorded_calls.h"
#include "core/recorded_samples.h"
#include "core/sideband.h"
#include "core/trace.h"

namespace tracedec {

/// Moments for which a cut or damaged file lacks a CPU's trace. With no `cpu`, it lacks the records that tell
/// who ran where, so any thread may have run unseen.
struct BlindTime {
  std::int32_t cpu = unknown_id;
  Moment from = 0;
  Moment to = 0;
  TraceLoss loss{};
};

struct Counts;

/// The index that an input format makes of a file: where the trace lies and what ran, but no trace bytes.
struct Recording {
  std::string format{};
  std::vector<std::shared_ptr<File>> files{};  ///< Keeps alive what the chunks point to.

  std::vector<std::string> companions{};  ///< The other files in or below its folder that belong to it.
  std::vector<TraceStream> streams{};
  SampleSource sample_source{};
  CallSource call_source{};
  std::shared_ptr<RecordedPlaces> places = std::make_shared<RecordedPlaces>();  ///< Of both sources.
  std::shared_ptr<const Counts> counts{};  ///< If that is what the file holds.
  Sideband sideband{};
  /// Without one, timestamps in the trace order the streams but are not shown as time.
  std::optional<TimeConversion> time_conversion{};

  std::uint64_t samples = 0;
  std::uint64_t aux_records = 0;
  std::uint64_t aux_lost = 0;                      ///< AUX records flagged as truncated.
  std::map<std::string, std::uint64_t> records{};  ///< How many there are of each kind, by name.
  std::uint64_t unknown_records = 0;               ///< Of `records`, those skipped as not understood.
  std::vector<std::string> events{};               ///< The names of the recorded events.
  std::vector<std::pair<std::string, std::string>> facts{};  ///< For `info`: a snake_case key and its text.

  std::vector<TraceLoss> losses{};      ///< Those that belong to no stream, such as a file cut short.
  std::vector<std::string> warnings{};  ///< Oddities that cost no trace.

  std::vector<BlindTime> blind_times{};  ///< Only where threads move between streams.
  std::uint64_t withheld_bytes = 0;      ///< Trace that is in no stream, because its side-band is lost.
};

}  // namespace tracedec
