#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <linux/perf_event.h>

#include "core/recording.h"

namespace tracedec::test {

/// Records that perf adds to the kernel's.
enum ToolRecord : std::uint8_t {
  header_attr = 64,
  header_tracing_data = 66,
  header_build_id = 67,
  finished_round = 68,
  id_index = 69,
  auxtrace_info = 70,
  auxtrace = 71,
  event_update = 78,
  time_conv = 79,
  header_feature = 80,
  compressed = 81,
  finished_init = 82,
  compressed2 = 83,
};

/// Little-endian fields, one after another.
struct Fields {
  Fields& u32(std::int64_t value);
  Fields& u64(std::uint64_t value);
  Fields& words(const std::vector<std::uint64_t>& values);
  Fields& raw(std::string_view more);
  /// With a zero at the end, padded to 8 bytes.
  Fields& text(std::string_view text);
  Fields& counted_text(std::string_view text);

  std::string bytes{};
};

std::string record(std::uint32_t type, const Fields& body = {}, std::uint16_t misc = 0);

inline constexpr std::uint32_t pt_pmu = 8;
inline constexpr std::uint64_t pt_tsc = 1 << 10;
inline constexpr std::uint64_t without_time = PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER;
inline constexpr std::uint64_t with_time = without_time | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;

struct Event {
  perf_event_attr attr{};
  std::vector<std::uint64_t> ids{};
};

Event event(std::uint64_t sample_type, std::vector<std::uint64_t> ids = {1});
Event pt_event(std::uint64_t sample_type, std::uint64_t config = pt_tsc);

/// What a sample_id says. `id` also chooses the event whose layout is used.
struct Who {
  std::int32_t pid = 10;
  std::int32_t tid = 11;
  std::uint64_t time = 500;
  std::int32_t cpu = 0;
  std::uint64_t id = 1;
};

struct PtInfo {
  std::uint64_t shift = 1;
  std::uint64_t multiplier = 6;
  std::uint64_t zero = 1000;
  bool has_time_zero = true;
  bool snapshot = false;
  std::string filter{};
};

struct Buffer {
  std::uint32_t index = 0;
  std::int32_t tid = 11;
  std::int32_t cpu = -1;
  std::uint64_t reference = 0;
};

/// Builds a perf.data in memory. What adds a record returns its offset in the file.
class PerfFile {
 public:
  enum class Mode : std::uint8_t { file, pipe };

  explicit PerfFile(std::vector<Event> events = {event(with_time)}, Mode mode = Mode::file,
                    std::uint32_t attr_size = PERF_ATTR_SIZE_VER6);

  std::uint64_t add(std::string_view bytes);
  std::uint64_t add_with_id(std::uint32_t type, Fields body, const Who& who, std::uint16_t misc = 0);
  std::uint64_t mmap(std::string_view path, const Who& who = {}, std::uint16_t misc = PERF_RECORD_MISC_USER);
  std::uint64_t comm(std::string_view name, const Who& who = {}, std::uint16_t misc = 0);
  std::uint64_t aux(std::uint64_t offset, std::uint64_t size, std::uint64_t flags = 0, const Who& who = {});
  void pt_info(const PtInfo& info = {});
  /// Pads the trace as perf does, and returns the offset of its first byte.
  std::uint64_t trace(std::uint64_t offset, std::string_view bytes, const Buffer& buffer = {});
  /// Spreads one zstd stream of `records` over compressed records that hold `piece` bytes each.
  std::vector<std::uint64_t> compress(std::string_view records, ToolRecord type, std::size_t piece = 60000);
  void feature(std::uint64_t number, const Fields& contents);

  const std::string& records() const { return data_; }
  std::uint64_t end() const { return head().size() + data_.size(); }
  std::string bytes() const;

 private:
  std::string attr_bytes(const Event& event) const;
  std::string head() const;

  std::vector<Event> events_;
  Mode mode_;
  std::uint32_t attr_size_;
  std::string data_;
  std::map<std::uint64_t, std::string> features_;
};

/// A file that owns its bytes and counts how many are read.
class CountingFile final : public File {
 public:
  explicit CountingFile(std::string bytes) : bytes_(std::move(bytes)) {}
  std::uint64_t size() const override { return bytes_.size(); }
  std::size_t read(std::uint64_t offset, std::span<std::uint8_t> into) const override;

  mutable std::uint64_t bytes_read = 0;

 private:
  std::string bytes_;
};

Result<Recording> try_read(std::string bytes);
/// Fails the test if the file is refused.
Recording read(std::string bytes);
Recording read(const PerfFile& file);

std::string contents(const TraceRun& run);
/// The runs' bytes, with `|` between runs, `~` before one that starts anywhere, `.` for a zero byte, `!` for
/// lost trace and `$` for a cut or damaged file.
std::string sketch(const TraceStream& stream);
/// Empty if there is no such fact.
std::string fact(const Recording& recording, std::string_view key);
bool warns(const Recording& recording, std::string_view part);

}  // namespace tracedec::test
