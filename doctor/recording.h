#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "doctor/rules.h"
#include "tracedec/ledger.h"

namespace tracedec::doctor {

/// What opening and decoding a recording showed. Its texts have no control characters.
struct RecordingFacts {
  enum class Recorder : std::uint8_t { other, perf, simpleperf, lttng, oprofile, instruments };

  std::string name{};
  Recorder recorder{};
  std::string command_line{};
  std::string trace_event{};  ///< As for perf's -e; empty if no trace was asked for.
  bool is_arm = false;
  bool is_snapshot = false;
  bool has_address_filter = false;

  bool has_no_bytes = false;
  std::string refusal{};  ///< Why it could not be opened. If it has one, nothing else is known.
  bool has_events = false;
  bool has_trace = false;
  bool lacks_cycles = false;

  Ledger ledger{};
  std::map<std::string, std::uint64_t> records{};  ///< How many there are of each kind.
  std::uint64_t traced_ns = 0;  ///< How long trace was being kept, summed over its buffers; 0 if unknown.
  std::uint64_t longest_lossy_run =
      0;  ///< The most bytes of one buffer that came without a break before a loss.
  std::vector<std::string> images_without_lines{};  ///< Of those that ran.
};

/// None if the recording was refused for a reason that no rule explains.
std::optional<Diagnosis> diagnose_recording(const RecordingFacts& facts);

/// The checks that the table of rules names.
namespace checks {
std::optional<Sign> no_bytes(const RecordingFacts& facts);
std::optional<Sign> no_trace(const RecordingFacts& facts);
std::optional<Sign> no_samples(const RecordingFacts& facts);
std::optional<Sign> lost_trace(const RecordingFacts& facts);
std::optional<Sign> lost_samples(const RecordingFacts& facts);
std::optional<Sign> throttled(const RecordingFacts& facts);
std::optional<Sign> no_mac_images(const RecordingFacts& facts);
std::optional<Sign> no_cycles(const RecordingFacts& facts);
std::optional<Sign> no_kernel_code(const RecordingFacts& facts);
std::optional<Sign> no_kernel_names(const RecordingFacts& facts);
std::optional<Sign> missing_images(const RecordingFacts& facts);
std::optional<Sign> wrong_images(const RecordingFacts& facts);
std::optional<Sign> no_lines(const RecordingFacts& facts);
std::optional<Sign> discarded_events(const RecordingFacts& facts);
std::optional<Sign> lost_oprofile_samples(const RecordingFacts& facts);
std::optional<Sign> other_warnings(const RecordingFacts& facts);
}  // namespace checks

}  // namespace tracedec::doctor
