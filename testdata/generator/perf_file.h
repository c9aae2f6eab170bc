#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "generator/bytes.h"

namespace tracedec::generator {

/// What perf.data says about the trace hardware and the machine around it.
struct TraceSource {
  std::string pmu{};
  std::uint64_t config = 0;  ///< Of the event's attr.
  std::uint32_t auxtrace_type = 0;
  std::vector<std::uint64_t> auxtrace_info{};
  std::string arch{};
  std::string cpuid{};
  bool cpu_in_all_records = false;  ///< Even in a per-thread recording.
};

/// How `perf record` was run.
struct PerfSetup {
  static constexpr std::uint32_t pmu_type = 8;

  std::uint32_t cpus = 0;                 ///< A trace buffer for each; with none, one for each of `tids`.
  std::vector<std::uint32_t> tids{1000};  ///< The threads that perf was told to trace.
  bool timestamps = false;                ///< Per-cpu recordings always have them.
  bool cpu_wide_switches = false;         ///< SWITCH_CPU_WIDE records, not SWITCH.
  bool pipe = false;
  bool kernel = false;  ///< Is traced too.
  bool snapshot = false;
  std::string filter{};  ///< Intel PT's address filter, as perf stores it.

  bool per_cpu() const { return cpus > 0; }
};

/// Who caused a record, when and where. What the setup does not record is left out of the file.
struct Origin {
  std::uint32_t pid = 1000;
  std::uint32_t tid = pid;
  std::uint64_t time = 0;  ///< See `clock::perf_time`.
  std::uint32_t cpu = 0;
};

struct Mapping {
  std::string path{};
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;  ///< In the file.
};

/// Builds a perf.data file in memory. Records appear in the order of the calls, after those that
/// describe the setup.
class PerfFile {
 public:
  PerfFile(PerfSetup setup, TraceSource source);

  PerfFile& comm(const Origin& origin, std::string_view name);
  PerfFile& exec(const Origin& origin, std::string_view name);
  PerfFile& fork(const Origin& parent, std::uint32_t pid, std::uint32_t tid);
  PerfFile& exit(const Origin& origin);
  PerfFile& mmap2(const Origin& origin, const Mapping& code);
  /// For what was there before the recording began: the kernel or a module.
  PerfFile& kernel_mmap(const Mapping& code);
  PerfFile& ksymbol(const Origin& origin, const Mapping& code, bool is_bpf, bool is_removed = false);
  PerfFile& text_poke(const Origin& origin, std::uint64_t address, ByteView before, ByteView after);
  /// Only SWITCH_CPU_WIDE records name the other thread. 0 is the idle one.
  PerfFile& switch_in(const Origin& origin, std::uint32_t previous_pid = 0, std::uint32_t previous_tid = 0);
  PerfFile& switch_out(const Origin& origin, std::uint32_t next_pid = 0, std::uint32_t next_tid = 0);
  PerfFile& itrace_start(const Origin& origin);

  /// The kernel's notice of `size` more bytes in the origin's buffer. If truncated, trace was lost after
  /// them.
  PerfFile& aux(const Origin& origin, std::uint64_t size, bool truncated = false);
  /// The same with any PERF_AUX_FLAG_ bits.
  PerfFile& flagged_aux(const Origin& origin, std::uint64_t size, std::uint64_t flags);
  PerfFile& aux_output_hw_id(const Origin& origin, std::uint64_t id);
  /// The next bytes of the origin's buffer. They are padded to a multiple of 8, as perf does, so a chunk
  /// that ends inside a packet must have such a size already.
  PerfFile& auxtrace(const Origin& origin, ByteView bytes);
  /// In snapshot mode: a copy of the buffer's last bytes, which had `end` in all by then.
  PerfFile& snapshot(const Origin& origin, ByteView bytes, std::uint64_t end);
  /// Both of `aux` and `auxtrace`.
  PerfFile& trace(const Origin& origin, ByteView bytes, bool truncated = false);

  PerfFile& finished_round();
  /// Any other record. `body` is all that follows its header.
  PerfFile& record(std::uint32_t type, std::uint16_t misc, ByteView body);

  /// Like perf, leaves it out in pipe mode.
  PerfFile& build_id(const std::string& path, ByteView id);

  /// Saves a BPF program of one function in the feature sections.
  PerfFile& bpf_program(std::uint64_t address, ByteView code, ByteView tag);

  Bytes bytes() const;

 private:
  struct Event {
    std::string name{};
    Bytes attr{};
    std::vector<std::uint64_t> ids{};  ///< One for each buffer.
  };
  struct Buffer {
    std::uint64_t announced = 0;
    std::uint64_t written = 0;
  };
  enum EventIndex : std::uint8_t { trace_event, tracking_event, switch_event };

  void add_events();
  void describe_setup();
  std::size_t buffer_index(const Origin& origin) const;
  PerfFile& kernel_record(std::uint32_t type, std::uint16_t misc, Bytes body, const Origin& origin,
                          EventIndex event);
  PerfFile& comm_record(const Origin& origin, std::string_view name, std::uint16_t misc);
  PerfFile& switch_record(const Origin& origin, std::uint16_t misc, std::uint32_t pid, std::uint32_t tid);

  std::map<unsigned, Bytes> features() const;
  Bytes as_file() const;
  Bytes as_pipe() const;

  PerfSetup setup_;
  TraceSource source_;
  std::vector<Event> events_;
  std::vector<Buffer> buffers_;
  Bytes records_;
  std::vector<std::uint64_t> auxtrace_offsets_;  ///< In `records_`.
  std::map<std::string, Bytes> build_ids_;
  std::vector<Bytes> bpf_programs_;
};

}  // namespace tracedec::generator
