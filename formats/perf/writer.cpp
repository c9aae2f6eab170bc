// The file form, not the pipe form, in which hotspot finds no build ids and perf cannot annotate. Its header
// has the size of the data, so the samples wait in a spool. Mappings then come before all samples:
// readers sort by time.

#include "formats/perf/writer.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "core/block_table.h"
#include "formats/perf/attr.h"
#include "formats/perf/build_ids.h"
#include "formats/perf/file_header.h"
#include "formats/perf/packer.h"
#include "formats/perf/used_mappings.h"
#include "formats/text/backlog.h"
#include "formats/text/text.h"

namespace tracedec::perf {
namespace {

std::uint16_t mode(bool is_kernel) { return is_kernel ? misc_bits::in_kernel : misc_bits::in_user; }

std::string build_id_bytes(std::string_view hex) {
  std::string bytes;
  for (; hex.size() >= 2 && bytes.size() < build_id_field_size; hex.remove_prefix(2)) {
    std::uint8_t byte = 0;
    std::from_chars(&hex.front(), &hex[1] + 1, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string build_id_entry(const MappingRecord& mapping) {
  const std::string id = build_id_bytes(mapping.build_id);
  return Packer()
      .i32(unknown_id)  // The host.
      .padded(id, build_id_field_size)
      .u32(id.size())
      .terminated_text(listed_path(mapping))
      .record(RecordType::header_build_id, misc_bits::build_id_has_size | mode(mapping.kernel));
}

/// The nearest of those that perf's own Intel PT decoder gives.
std::uint32_t error_code(GapCause cause) {
  if (lacks_code(cause)) return 5;
  switch (cause) {
    case GapCause::bad_packet: return 3;
    case GapCause::code_mismatch: return 6;
    case GapCause::overflow: return 7;
    case GapCause::unsupported: return 9;
    default: return 8;
  }
}

/// Without the kernel's mapping, its code is that of a file like any other.
std::uint64_t kernel_start_of(const Sideband& sideband) {
  constexpr std::uint64_t upper_half = std::uint64_t{1} << 63;
  std::uint64_t start = no_address;
  for (const MappingRecord& record : sideband.mappings) {
    if (record.kernel) start = std::min({start, upper_half, record.start != 0 ? record.start : upper_half});
  }
  return start;
}

/// Who made a record, and when.
struct Stamp {
  std::int32_t pid = unknown_id;
  std::int32_t tid = unknown_id;
  std::uint64_t time_ns = 0;
  std::int32_t cpu = 0;
};

class Writer final : public TimelineFile {
 public:
  Writer(WriterSetup setup, const Sideband& sideband, Output& output)
      : setup_(std::move(setup)), sideband_(sideband), output_(output) {}

  bool needs_addresses() const override { return true; }
  bool is_open() const override { return !samples_.error(); }
  bool is_empty() const override { return !has_cpu_.has_value(); }

  void write(const Batch& thread, const Sample& sample) override {
    if (!has_cpu_) has_cpu_ = thread.cpu.has_value();
    instructions_ += sample.instructions.value_or(0);
    const Stamp stamp = stamp_for(thread, sample.time_ns);
    cpu_count_ = std::max(cpu_count_, stamp.cpu + 1);
    note_name(thread, stamp);

    // A stack that was cut short ends in a call.
    const StackPart& top = sample.stack.front();
    const std::uint64_t ip = top.address != no_address ? top.address - (top.is_return ? 1 : 0) : sample.ip;
    chain_.clear();
    add_to_chain(thread, stamp, ip, false);
    for (const StackPart& part : sample.stack.subspan(1)) {
      if (part.address != no_address) add_to_chain(thread, stamp, part.address, part.is_return);
    }

    Packer fields;
    add_stamp(fields.u64(ip), stamp);
    fields.u64((setup_.counts_cycles ? sample.cycles : sample.instructions).value_or(0)).u64(chain_.size());
    for (const std::uint64_t entry : chain_) fields.u64(entry);
    samples_.write(0, fields.record(RecordType::sample, mode(ip >= kernel_start_)));
  }

  void write(const Batch& /*thread*/, const FrameEvent& /*event*/) override {}

  /// As perf's decoders report one.
  void write(const Batch& thread, const Gap& gap) override {
    constexpr std::uint32_t of_instruction_trace = 1;
    constexpr std::uint32_t with_time = 1;
    constexpr std::size_t longest_message = 63;
    const Stamp stamp = stamp_for(thread, gap.time_ns ? gap.time_ns : thread.time_ns);
    const std::string message = fmt::format("{}: {}", name(gap.cause), text::printable(gap.detail));
    Packer fields;
    fields.u32(of_instruction_trace).u32(error_code(gap.cause)).i32(gap.cpu.value_or(unknown_id));
    fields.i32(stamp.pid).i32(stamp.tid).u32(with_time).u64(gap.last_ip.value_or(0)).u64(stamp.time_ns);
    fields.padded(message, longest_message).u8(0);
    samples_.write(0, fields.record(RecordType::auxtrace_error, 0));
  }

  std::optional<Error> finish() override {
    if (samples_.error()) return samples_.error();
    const std::vector<MappingRecord> mappings = all_mappings();
    const std::string records = sideband_records(mappings);
    const std::map<std::uint64_t, std::string> sections = features(mappings);
    const std::string event = Packer().raw(attr()).u64(0).u64(0).bytes();  // It has no ids.
    const std::uint64_t data_begin = file_header_size + event.size();
    const std::uint64_t data_size = records.size() + samples_.size(0);

    std::uint64_t feature_bits = 0;
    std::uint64_t offset = data_begin + data_size + Section::length * sections.size();
    Packer table;
    for (const auto& [feature, contents] : sections) {
      feature_bits |= std::uint64_t{1} << feature;
      table.u64(std::exchange(offset, offset + contents.size())).u64(contents.size());
    }
    Packer header;
    header.raw(little_endian_magic)
        .u64(file_header_size)
        .u64(event.size())
        .u64(file_header_size)
        .u64(event.size());
    header.u64(data_begin).u64(data_size).padded({}, Section::length).u64(feature_bits);

    output_.write(Packer().padded(header.bytes(), file_header_size).raw(event).bytes());
    output_.write(records);
    samples_.copy(0, output_);
    output_.write(table.bytes());
    for (const auto& [feature, contents] : sections) output_.write(contents);
    output_.flush();
    return samples_.error();
  }

 private:
  struct Thread {
    std::optional<std::uint64_t> time_ns{};
    std::string comm{};
  };

  /// Readers take -1 for the kernel, so unknown threads get ids above any that Linux gives.
  Stamp stamp_for(const Batch& batch, std::optional<std::uint64_t> time_ns) {
    constexpr std::int32_t pid_limit = 1 << 22;
    Thread& thread = threads_[batch.thread];
    if (time_ns) thread.time_ns = time_ns;
    const std::int32_t tid = batch.tid.value_or(pid_limit + static_cast<std::int32_t>(batch.thread));
    return {batch.pid.value_or(tid), tid, setup_.has_time ? thread.time_ns.value_or(0) : instructions_,
            batch.cpu.value_or(0)};
  }

  Packer& add_stamp(Packer& fields, const Stamp& stamp) const {
    fields.i32(stamp.pid).i32(stamp.tid).u64(stamp.time_ns);
    return has_cpu_ == true ? fields.i32(stamp.cpu).u32(0) : fields;
  }

  void note_name(const Batch& batch, const Stamp& stamp) {
    std::string& comm = threads_[batch.thread].comm;
    if (batch.comm.empty() || batch.comm == comm) return;
    comm = batch.comm;
    Packer fields;
    fields.i32(stamp.pid).i32(stamp.tid).terminated_text(comm);
    samples_.write(0, add_stamp(fields, stamp).record(RecordType::comm, misc_bits::in_user));
  }

  /// A mark says whose addresses follow, and that the first of them is no return address.
  void add_to_chain(const Batch& thread, const Stamp& stamp, std::uint64_t address, bool is_return) {
    constexpr std::size_t longest_chain = 8000;  // A record has at most 64 KiB.
    if (chain_.size() >= longest_chain) return;
    const bool is_kernel = address >= kernel_start_;
    has_kernel_ = has_kernel_ || is_kernel;
    if (!is_return || is_kernel != (chain_.back() >= kernel_start_))
      chain_.push_back(is_kernel ? kernel_mark : user_mark);
    chain_.push_back(address);
    if (!is_kernel && thread.space != nullptr) {
      mappings_.add(thread.table->code(), *thread.space, stamp.pid, stamp.time_ns,
                    address - (is_return ? 1 : 0));
    }
  }

  std::uint64_t time_of(Moment moment) const { return setup_.has_time && sideband_.timed ? moment : 0; }

  /// The kernel's go by addresses and names that only the recording has.
  std::vector<MappingRecord> all_mappings() const {
    std::vector<MappingRecord> mappings;
    for (const MappingRecord& record : sideband_.mappings) {
      if (record.kernel && has_kernel_) mappings.emplace_back(record).moment = time_of(record.moment);
    }
    std::ranges::move(mappings_.records(), std::back_inserter(mappings));
    return mappings;
  }

  std::string mapping_record(const MappingRecord& mapping) const {
    constexpr std::uint32_t read_and_execute = 5;
    constexpr std::uint32_t is_private = 2;
    const std::string id = build_id_bytes(mapping.build_id);
    const std::int32_t tid = mapping.kernel ? 0 : mapping.pid;
    Packer fields;
    fields.i32(mapping.pid).i32(tid).u64(mapping.start).u64(mapping.size).u64(mapping.file_offset);
    fields.u32(id.size()).padded(id, build_id_field_size).u32(read_and_execute).u32(is_private);
    add_stamp(fields.terminated_text(mapping.path), {mapping.pid, tid, mapping.moment});
    return fields.record(RecordType::mmap2,
                         mode(mapping.kernel) | (id.empty() ? 0 : misc_bits::maps_with_build_id));
  }

  std::string sideband_records(const std::vector<MappingRecord>& mappings) const {
    std::string records;
    for (const MappingRecord& mapping : mappings) records += mapping_record(mapping);
    if (!has_kernel_) return records;
    for (const KernelSymbolRecord& symbol : sideband_.kernel_symbols) {
      Packer fields;
      fields.u64(symbol.start).u32(symbol.size).u16(symbol.is_bpf ? bpf_symbol : out_of_line_symbol);
      fields.u16(symbol.is_removed ? 1 : 0).terminated_text(symbol.name);
      records += add_stamp(fields, {0, 0, time_of(symbol.moment)}).record(RecordType::ksymbol, 0);
    }
    return records;
  }

  std::string attr() const {
    constexpr std::uint32_t size = 112;
    Packer fields;
    fields.u32(hardware_type).u32(size).u64(setup_.counts_cycles ? 0 : 1).u64(1);
    fields.u64(sampled::ip | sampled::tid | sampled::time | sampled::period | sampled::callchain |
               (has_cpu_ == true ? sampled::cpu : 0));
    fields.u64(0).u64((has_kernel_ ? 0 : flag::exclude_kernel) | flag::mmap | flag::comm |
                      flag::sample_id_all | flag::mmap2);
    return Packer().padded(fields.bytes(), size).bytes();
  }

  std::map<std::uint64_t, std::string> features(const std::vector<MappingRecord>& mappings) const {
    std::map<std::uint64_t, std::string> sections;
    std::set<std::pair<std::string_view, std::string_view>> listed;
    for (const MappingRecord& mapping : mappings) {
      if (!mapping.build_id.empty() && listed.emplace(mapping.path, mapping.build_id).second)
        sections[build_id_feature] += build_id_entry(mapping);
    }
    if (!sideband_.kernel_release.empty())
      sections[release_feature] = Packer().counted_text(sideband_.kernel_release).bytes();
    if (!setup_.arch.empty()) sections[arch_feature] = Packer().counted_text(setup_.arch).bytes();
    sections[cpu_count_feature] = Packer().i32(cpu_count_).i32(cpu_count_).bytes();
    sections[command_line_feature] = Packer().u32(2).counted_text("tracedec").counted_text("export").bytes();
    const std::string event = attr();
    const std::string_view event_name = setup_.counts_cycles ? "cycles" : "instructions";
    sections[event_description_feature] =
        Packer().u32(1).u32(event.size()).raw(event).u32(0).counted_text(event_name).bytes();
    return sections;
  }

  WriterSetup setup_;
  const Sideband& sideband_;
  Output& output_;
  std::uint64_t kernel_start_ = kernel_start_of(sideband_);
  Backlog samples_;
  UsedMappings mappings_;
  ById<Thread> threads_;
  std::optional<bool> has_cpu_;  // The first sample decides for all.
  bool has_kernel_ = false;
  std::int32_t cpu_count_ = 1;
  std::uint64_t instructions_ = 0;
  std::vector<std::uint64_t> chain_;
};

}  // namespace

std::unique_ptr<TimelineFile> make_writer(WriterSetup setup, const Sideband& sideband, Output& output) {
  return std::make_unique<Writer>(std::move(setup), sideband, output);
}

}  // namespace tracedec::perf
