// The two containers of a PerfFile's records: a seekable file and a pipe.

#include <algorithm>
#include <array>

#include <linux/bpf.h>
#include <linux/perf_event.h>

#include "generator/perf_file.h"
#include "generator/perf_format.h"

namespace tracedec::generator {

namespace {

using perf_format::put_record;
using perf_format::put_text;

enum Feature : std::uint8_t {
  build_ids = 2,
  hostname = 3,
  os_release = 4,
  perf_version = 5,
  arch = 6,
  cpu_count = 7,
  cpu_description = 8,
  cpuid = 9,
  event_descriptions = 12,
  pmu_mappings = 16,
  auxtrace_index = 18,
  bpf_programs = 25,
};

constexpr std::uint64_t magic = 0x32454c4946524550;  // "PERFILE2"
constexpr std::size_t file_header_size = 104;
constexpr std::size_t pipe_header_size = 16;
constexpr std::size_t section_size = 16;
constexpr std::size_t name_unit = 64;
constexpr std::size_t max_build_id_size = 20;
constexpr std::uint16_t build_id_has_size = 1 << 15;

Bytes counted_text(std::string_view text) {
  Bytes out;
  put(out, round_up(text.size() + 1, name_unit), 4);
  put_text(out, text, name_unit);
  return out;
}

void put_section(Bytes& out, std::uint64_t offset, std::uint64_t size) {
  put(out, offset, 8);
  put(out, size, 8);
}

void put_ids(Bytes& out, const std::vector<std::uint64_t>& ids) {
  for (const std::uint64_t id : ids) put(out, id, 8);
}

Bytes build_id_table(const std::map<std::string, Bytes>& ids) {
  Bytes table;
  for (const auto& [path, id] : ids) {
    Bytes body;
    put(body, perf_format::any, 4);
    put(body, id);
    body.resize(4 + max_build_id_size);
    put(body, id.size(), 4);
    put_text(body, path, name_unit);
    put_record(
        table, 0,
        (path == "[kernel.kallsyms]" ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) | build_id_has_size,
        body);
  }
  return table;
}

}  // namespace

PerfFile& PerfFile::build_id(const std::string& path, ByteView id) {
  const ByteView kept = id.first(std::min(id.size(), max_build_id_size));
  build_ids_[path].assign(kept.begin(), kept.end());
  return *this;
}

PerfFile& PerfFile::bpf_program(std::uint64_t address, ByteView code, ByteView tag) {
  constexpr std::uint64_t code_addresses_sizes_and_tags = 0x119;
  Bytes data;
  bpf_prog_info info{.id = static_cast<std::uint32_t>(bpf_programs_.size() + 1),
                     .jited_prog_len = static_cast<std::uint32_t>(code.size()),
                     .nr_jited_ksyms = 1,
                     .nr_jited_func_lens = 1,
                     .nr_prog_tags = 1};
  put(data, code);
  data.resize(info.jited_ksyms = round_up(data.size(), 8));
  put(data, address, 8);
  info.jited_func_lens = data.size();
  put(data, code.size(), 8);
  info.prog_tags = data.size();
  put(data, tag);

  Bytes& program = bpf_programs_.emplace_back();
  put(program, sizeof info, 4);
  put(program, data.size(), 4);
  put(program, code_addresses_sizes_and_tags, 8);
  put(program, {reinterpret_cast<const std::uint8_t*>(&info), sizeof info});
  put(program, data);
  return *this;
}

Bytes PerfFile::bytes() const { return setup_.pipe ? as_pipe() : as_file(); }

/// Those that both containers have.
std::map<unsigned, Bytes> PerfFile::features() const {
  std::map<unsigned, Bytes> all{
      {hostname, counted_text("generated")}, {os_release, counted_text("6.1.0")},
      {perf_version, counted_text("6.1.0")}, {arch, counted_text(source_.arch)},
      {cpuid, counted_text(source_.cpuid)},  {cpu_description, counted_text("Simulated CPU")},
  };

  const std::uint32_t cpus = std::max(setup_.cpus, 1U);
  put(all[cpu_count], cpus, 4);  // Available.
  put(all[cpu_count], cpus, 4);  // Online.

  Bytes& descriptions = all[event_descriptions];
  put(descriptions, events_.size(), 4);
  put(descriptions, events_.front().attr.size(), 4);
  for (const Event& event : events_) {
    put(descriptions, event.attr);
    put(descriptions, event.ids.size(), 4);
    put(descriptions, counted_text(event.name));
    put_ids(descriptions, event.ids);
  }

  Bytes& pmus = all[pmu_mappings];
  put(pmus, 2, 4);
  put(pmus, PERF_TYPE_SOFTWARE, 4);
  put(pmus, counted_text("software"));
  put(pmus, PerfSetup::pmu_type, 4);
  put(pmus, counted_text(source_.pmu));
  return all;
}

Bytes PerfFile::as_file() const {
  Bytes ids;
  Bytes attrs;
  for (const Event& event : events_) {
    put(attrs, event.attr);
    put_section(attrs, file_header_size + ids.size(), 8 * event.ids.size());
    put_ids(ids, event.ids);
  }
  const std::uint64_t attrs_offset = file_header_size + ids.size();
  const std::uint64_t records_offset = attrs_offset + attrs.size();

  std::map<unsigned, Bytes> sections = features();
  if (!build_ids_.empty()) sections[build_ids] = build_id_table(build_ids_);
  if (!bpf_programs_.empty()) put(sections[bpf_programs], bpf_programs_.size(), 4);
  for (const Bytes& program : bpf_programs_) put(sections[bpf_programs], program);
  put(sections[auxtrace_index], auxtrace_offsets_.size(), 8);
  for (const std::uint64_t offset : auxtrace_offsets_) {
    put_section(sections[auxtrace_index], records_offset + offset, perf_format::auxtrace_record_size);
  }
  std::array<std::uint64_t, 4> present{};
  for (const auto& [feature, body] : sections) present[0] |= std::uint64_t{1} << feature;

  Bytes file;
  put(file, magic, 8);
  put(file, file_header_size, 8);
  put(file, attrs.size() / events_.size(), 8);
  put_section(file, attrs_offset, attrs.size());
  put_section(file, records_offset, records_.size());
  put_section(file, 0, 0);  // Event types, long unused.
  for (const std::uint64_t word : present) put(file, word, 8);
  put(file, ids);
  put(file, attrs);
  put(file, records_);

  std::uint64_t offset = file.size() + section_size * sections.size();
  for (const auto& [feature, body] : sections) {
    put_section(file, offset, body.size());
    offset += body.size();
  }
  for (const auto& [feature, body] : sections) put(file, body);
  return file;
}

Bytes PerfFile::as_pipe() const {
  Bytes pipe;
  put(pipe, magic, 8);
  put(pipe, pipe_header_size, 8);
  for (const Event& event : events_) {
    Bytes body = event.attr;
    put_ids(body, event.ids);
    put_record(pipe, perf_format::header_attr, 0, body);
  }
  for (const auto& [feature, contents] : features()) {
    Bytes body;
    put(body, feature, 8);
    put(body, contents);
    put_record(pipe, perf_format::header_feature, 0, body);
  }
  put(pipe, records_);
  return pipe;
}

}  // namespace tracedec::generator
