#include "formats/perf/reader.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "formats/cursor.h"
#include "formats/perf/aux_index.h"
#include "formats/perf/aux_samples.h"
#include "formats/perf/clock.h"
#include "formats/perf/events.h"
#include "formats/perf/features.h"
#include "formats/perf/file_header.h"
#include "formats/perf/horizon.h"
#include "formats/perf/limits.h"
#include "formats/perf/record_scanner.h"
#include "formats/perf/sample_source.h"
#include "formats/perf/sideband_index.h"
#include "formats/perf/trace_setup.h"

namespace tracedec::perf {
namespace {

/// Hands each record to the part that understands it, then puts the parts together.
class Reader {
 public:
  Reader(const std::shared_ptr<File>& file, const FileHeader& header, std::string folder)
      : header_(header),
        folder_(std::move(folder)),
        parts_{file, {header}},
        recording_{.format = "perf.data", .files = {file}} {}

  Result<Recording> read() && {
    if (!header_.pipe && !events_.add_attr_section(*parts_.file, header_)) {
      return Error{"its list of events is cut short or damaged; copy or record it again"};
    }
    if (!features_.add_sections(*parts_.file, header_)) {
      warn("the feature sections are cut short or damaged, so build ids and the CPU model may be missing");
    }
    if (features_.spread_over_folder) add_thread_files(folder_, parts_, recording_);
    aux_samples_.emplace(*parts_.file, events_);
    for (const FileHeader& part : parts_.headers) {
      scan(part);
      if (failure_) return *failure_;
    }
    name_counts();
    recording_.events = events_.names(features_.event_names, features_.pmus);
    recording_.facts = features_.facts();
    recording_.facts.emplace_back("mode", header_.pipe ? "pipe" : "file");
    assemble();
    for (const TraceLoss& loss : truncations_) add_truncation(loss);
    if (aux_.per_cpu())
      recording_.blind_times = std::move(horizon_).blind_times(recording_.streams, recording_.sideband.timed);
    warn_about_file();
    warn_about_threads();
    return std::move(recording_);
  }

 private:
  void scan(const FileHeader& part) {
    RecordScanner scanner(*parts_.file, part, events_);
    while (!failure_) {
      const auto record = scanner.next();
      for (Damage& damage : scanner.take_damage()) {
        horizon_.lose(damage.loss);
        aux_.add_damage(std::move(damage));
      }
      if (!record) break;
      if (counts_.size() <= record->header.number) counts_.resize(record->header.number + 1);
      ++counts_[record->header.number];
      if (!add(*record)) ++malformed_;
      check_limits();
    }
    if (const auto& loss = scanner.truncation()) horizon_.lose(truncations_.emplace_back(*loss));
    stray_text_ += scanner.stray_text();
  }

  void check_limits() {
    const auto check = [&](std::size_t count, std::size_t limit, std::string_view what) {
      if (count <= limit) return;
      failure_ = {fmt::format("has more than {} {}, the most that tracedec takes; record less at a time",
                              limit, what)};
    };
    check(events_.attrs().size(), limits::events, "events");
    check(aux_.buffer_count(), limits::buffers, "trace buffers");
    check(aux_.damage_count(), limits::damaged_stretches, "damaged stretches");
    check(aux_.damage_count() * aux_.buffer_count(), limits::damage_by_buffers,
          "damaged stretches times trace buffers");
    check(sideband_.mapping_count(), limits::mappings, "mappings of code");
    check(sideband_.task_count(), limits::task_records, "records of new or renamed threads");
  }

  /// Returns whether the record was whole.
  bool add(const Record& record) {
    switch (record.header.type()) {
      case RecordType::mmap:
      case RecordType::mmap2: return sideband_.add_mapping(record);
      case RecordType::comm: return sideband_.add_comm(record);
      case RecordType::fork: return sideband_.add_fork(record);
      case RecordType::context_switch:
      case RecordType::switch_cpu_wide:
        horizon_.note(events_.origin(record.body));
        return sideband_.add_switch(record);
      case RecordType::itrace_start: return sideband_.add_trace_start(record);
      case RecordType::ksymbol: return sideband_.add_kernel_symbol(record);
      case RecordType::text_poke: return sideband_.add_patch(record);
      case RecordType::finished_init: sideband_.end_synthesized(record); return true;
      case RecordType::lost: return add_lost(record);
      case RecordType::sample: return add_sample(record);
      case RecordType::finished_round: horizon_.end_round(); return true;
      case RecordType::aux: horizon_.note(events_.origin(record.body)); return aux_.add_aux(record);
      case RecordType::aux_output_hw_id: return units_.add_id(record);
      case RecordType::auxtrace: aux_.add_auxtrace(record); return true;
      case RecordType::auxtrace_info: trace_info_.assign(record.body.begin(), record.body.end()); return true;
      case RecordType::time_conv: return add_time_conv(record);
      case RecordType::header_attr: return events_.add_attr_record(record.body);
      case RecordType::id_index: return events_.add_id_index(record.body);
      case RecordType::event_update: return events_.add_update(record.body);
      case RecordType::header_feature: return features_.add_record(record.body);
      case RecordType::header_build_id: return features_.build_ids.add_record(record.header, record.body);
      default: return true;
    }
  }

  bool add_lost(const Record& record) {
    Cursor fields(record.body);
    fields.skip(8);  // The event's id.
    lost_records_ += fields.u64();
    return fields.ok();
  }

  bool add_sample(const Record& record) {
    ++recording_.samples;
    const auto sample = events_.sample(record.body);
    if (sample) sampled_events_.insert(sample->event);
    if (sample && !sample->aux.empty()) failure_ = aux_samples_->add(record, *sample);
    return sample.has_value();
  }

  bool add_time_conv(const Record& record) {
    const auto terms = ClockTerms::parse_time_conv(record.body);
    if (terms) clock_ = *terms;
    return terms.has_value();
  }

  std::uint64_t count(RecordType type) const {
    const auto number = static_cast<std::size_t>(type);
    return number < counts_.size() ? counts_[number] : 0;
  }

  bool has_switches() const {
    return count(RecordType::context_switch) + count(RecordType::switch_cpu_wide) != 0;
  }

  void name_counts() {
    for (std::uint32_t number = 0; number < counts_.size(); ++number) {
      if (counts_[number] == 0) continue;
      const auto name = record_name(number);
      recording_.records[name ? std::string(*name) : fmt::format("UNKNOWN_{}", number)] = counts_[number];
      if (!name) recording_.unknown_records += counts_[number];
    }
  }

  std::optional<TimeConversion> time_conversion(const TraceSetup& setup) {
    auto conversion = setup.clock.conversion();
    if (!conversion) conversion = clock_.conversion();
    if (!conversion) {
      if (setup.clock.valid || clock_.valid) warn("the time conversion is out of range and is not used");
    } else if (const auto ticks = aux_.reference_ticks()) {
      conversion->reference_ticks = *ticks;
    } else if (const auto time_ns = aux_samples_->first_time_ns()) {
      conversion->reference_ticks = to_ticks(*conversion, *time_ns);
    }
    return conversion;
  }

  /// CoreSight's timestamps may come from a counter that has nothing to do with the kernel's.
  std::optional<TimeConversion> cs_etm_time_conversion(const TraceSetup& setup) const {
    auto conversion = setup.has_timestamps ? clock_.conversion() : std::nullopt;
    const auto time_ns = aux_.first_time_ns();
    if (conversion)
      conversion->reference_ticks = time_ns ? to_ticks(*conversion, *time_ns) : conversion->cycles;
    return conversion;
  }

  TraceSetup trace_setup() {
    TraceSetup setup = read_trace_setup(trace_info_, events_, features_);
    if (!setup.warning.empty()) warn(setup.warning);
    if (features_.from_simpleperf() && count(RecordType::compressed) != 0 && !setup.units.empty()) {
      warn("trace that simpleperf compressed is not read; record without -z");
    } else {
      units_.set_units(setup.units);
    }
    return setup;
  }

  /// A JIT stamps its code with the CPU's counter or with CLOCK_MONOTONIC.
  void relate_jit_clocks() {
    static constexpr std::int32_t monotonic = 1;
    const auto clock_id = events_.attrs().front().clock_id;
    recording_.sideband.jit_moment = [clock_id, conversion = clock_.conversion()](std::uint64_t stamp,
                                                                                  bool is_counter) {
      if (is_counter) return conversion && !clock_id ? std::optional(conversion->to_ns(stamp)) : std::nullopt;
      return clock_id == monotonic ? std::optional(stamp) : std::nullopt;
    };
  }

  void assemble() {
    const TraceSetup setup = trace_setup();
    const bool is_cs_etm = !units_.empty();
    recording_.time_conversion = is_cs_etm ? cs_etm_time_conversion(setup) : time_conversion(setup);
    const bool has_trace = !aux_.empty() || !aux_samples_->empty();
    const bool trace_has_time =
        is_cs_etm ? aux_.first_time_ns().has_value() : setup.has_timestamps && recording_.time_conversion;
    const bool timed = events_.sideband_has_time() && (!has_trace || trace_has_time);
    const bool ring = setup.snapshot || aux_.overwritten() || (aux_.empty() && has_trace);

    CutRules rules{.file = parts_.file.get(),
                   .file_truncated = !truncations_.empty(),
                   .ring = ring,
                   .sync_marker = setup.sync_marker};
    rules.names_threads = is_cs_etm && std::ranges::all_of(setup.units, [](const TraceStream& unit) {
                            return unit.registers.contains("tid_in");
                          });
    if (timed) rules.clock = recording_.time_conversion;
    const CsEtmRules cs_etm{units_, timed};
    aux_.finish(rules, is_cs_etm ? &cs_etm : nullptr, sideband_, recording_);
    recording_.sideband = sideband_.finish(timed, features_);
    recording_.sideband.has_all_switches =
        has_switches() && count(RecordType::lost) == 0 && aux_.damage_count() == 0;
    aux_samples_->finish(timed, setup.sync_marker, recording_);
    recording_.sideband.kernel_release = features_.os_release();
    if (timed) relate_jit_clocks();
    add_kernel_folder(folder_, recording_);
    recording_.sample_source = make_sample_source(parts_, events_, recording_.events, sampled_events_, timed);
    for (TraceStream& stream : recording_.streams) {
      if (!stream.protocol.empty()) continue;
      stream.protocol = setup.protocol;
      stream.registers = setup.registers;
      stream.filters = setup.filters;
    }

    if (has_trace || !trace_info_.empty()) recording_.facts.emplace_back("trace_type", setup.type);
    if (has_trace) recording_.facts.emplace_back("trace_mode", trace_mode(ring));
  }

  const char* trace_mode(bool ring) const {
    if (aux_.empty()) return "samples";
    if (ring) return "snapshot";
    return aux_.per_cpu() ? "per-cpu" : "per-thread";
  }

  /// Any CPU's or thread's trace may have gone on in the part that cannot be read.
  void add_truncation(const TraceLoss& loss) {
    if (recording_.streams.empty()) recording_.losses.push_back(loss);
    // On Arm, a thread's buffer gives a stream for each CPU that it ran on.
    std::map<std::int32_t, TraceRun*> last_of_thread;
    for (TraceStream& stream : recording_.streams) {
      TraceRun& run = stream.runs.back();
      if (aux_.per_cpu() || run.tid == unknown_id) {
        run.losses_after.emplace_back(loss).tid = run.tid;
        continue;
      }
      TraceRun*& last = last_of_thread[run.tid];
      if (last == nullptr || last->input_offset(0) <= run.input_offset(0)) last = &run;
    }
    for (const auto& [tid, run] : last_of_thread) run->losses_after.emplace_back(loss).tid = tid;
  }

  void warn_about_file() {
    if (!header_.pipe && !header_.data_end) {
      warn("perf did not finish this file, so it has no build ids or CPU model and may lack its end");
    }
    if (stray_text_ != 0)
      warn(fmt::format("{} bytes of text after the last record are ignored", stray_text_));
    if (malformed_ != 0) warn(fmt::format("malformed records skipped: {}", malformed_));
    if (count(RecordType::lost) != 0) {
      warn(
          fmt::format("the kernel dropped {} records, so mappings or context switches may be missing; "
                      "record with a larger -m",
                      lost_records_));
    }
  }

  void warn_about_threads() {
    const bool needs_switches = std::ranges::any_of(
        recording_.streams, [](const TraceStream& stream) { return stream.runs.front().tid == unknown_id; });
    if (needs_switches && !has_switches() &&
        std::ranges::count(recording_.events, "sched:sched_switch") != 0) {
      warn(
          "context switches were recorded as sched:sched_switch samples, which are not read, so trace may "
          "be given to the wrong thread; record with --per-thread or on Linux 4.3 or later");
    }
  }

  void warn(std::string warning) { recording_.warnings.push_back(std::move(warning)); }

  FileHeader header_;
  std::string folder_;
  Parts parts_;
  Recording recording_;

  Events events_;
  Features features_;
  SidebandIndex sideband_{events_};
  AuxIndex aux_{events_};
  TraceUnits units_{events_};
  Horizon horizon_;
  std::optional<AuxSamples> aux_samples_;
  std::set<std::size_t> sampled_events_;
  std::vector<TraceLoss> truncations_;
  std::uint64_t stray_text_ = 0;
  std::vector<std::uint8_t> trace_info_;
  ClockTerms clock_;

  std::vector<std::uint64_t> counts_;
  std::uint64_t malformed_ = 0;
  std::uint64_t lost_records_ = 0;
  std::optional<Error> failure_;
};

}  // namespace

bool recognises(Bytes head) { return has_magic(head); }

Result<Recording> read(const std::shared_ptr<File>& file, const std::string& folder) {
  const auto header = read_file_header(*file);
  if (!header) return header.error();
  return Reader(file, *header, folder).read();
}

}  // namespace tracedec::perf
