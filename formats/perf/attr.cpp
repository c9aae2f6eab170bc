#include "formats/perf/attr.h"

#include <array>
#include <string_view>

#include <fmt/core.h>

#include "formats/cursor.h"

namespace tracedec::perf {
namespace {

constexpr auto hardware_events = std::to_array<std::string_view>(
    {"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses", "bus-cycles",
     "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"});
constexpr auto software_events = std::to_array<std::string_view>(
    {"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults",
     "major-faults", "alignment-faults", "emulation-faults", "dummy"});

std::string name_without_modifier(const Attr& attr, const PmuNames& pmus) {
  // On a hybrid CPU, the upper half says which kind of core counts.
  if (const std::uint64_t event = attr.config & 0xffffffff;
      attr.type == hardware_type && event < hardware_events.size()) {
    const auto pmu = pmus.find(static_cast<std::uint32_t>(attr.config >> 32));
    if (attr.config == event || pmu == pmus.end()) return std::string(hardware_events[event]);
    return fmt::format("{}/{}/", pmu->second, hardware_events[event]);
  }
  if (attr.type == software_type && attr.config < software_events.size()) {
    return std::string(software_events[attr.config]);
  }
  if (attr.type == tracepoint_type) return fmt::format("tracepoint/config={}/", attr.config);
  if (attr.type == raw_type) return fmt::format("r{:x}", attr.config);
  const auto pmu = pmus.find(attr.type);
  return fmt::format("{}/config={:#x}/", pmu != pmus.end() ? pmu->second : fmt::format("pmu{}", attr.type),
                     attr.config);
}

}  // namespace

Attr Attr::parse(Bytes bytes) {
  Cursor fields(bytes);
  Attr attr;
  attr.type = fields.u32();
  fields.skip(4);  // size
  attr.config = fields.u64();
  const std::uint64_t period = fields.u64();
  attr.sample_type = fields.u64();
  attr.read_format = fields.u64();
  const std::uint64_t flags = fields.u64();
  fields.skip(24);  // wakeup_events, bp_type, config1, config2
  attr.branch_sample_type = fields.u64();
  attr.regs_user = fields.u64();
  fields.skip(4);  // sample_stack_user
  const std::int32_t clock_id = fields.i32();
  attr.regs_intr = fields.u64();

  if ((flags & flag::frequency) == 0) attr.fixed_period = period;
  if ((flags & flag::clock_id) != 0) attr.clock_id = clock_id;
  attr.exclude_user = (flags & flag::exclude_user) != 0;
  attr.exclude_kernel = (flags & flag::exclude_kernel) != 0;
  attr.sample_id_all = (flags & flag::sample_id_all) != 0;
  attr.tracks_tasks = (flags & (flag::mmap | flag::comm | flag::task | flag::mmap2)) != 0;
  return attr;
}

std::optional<Weight> measure_of(const Attr& attr, std::string_view name) {
  if (attr.type == software_type) return attr.config <= 1 ? std::optional(Weight::time) : std::nullopt;
  if (const std::size_t slash = name.find('/'); slash != std::string_view::npos)
    name.remove_prefix(slash + 1);
  name = name.substr(0, name.find_first_of("/:,"));
  const std::uint64_t event = attr.config & 0xffffffff;
  if (attr.type == hardware_type && event < hardware_events.size()) name = hardware_events[event];
  if (name == "cycles" || name == "cpu-cycles") return Weight::cycles;
  return name == "instructions" ? std::optional(Weight::instructions) : std::nullopt;
}

std::string default_name(const Attr& attr, const PmuNames& pmus) {
  std::string name = name_without_modifier(attr, pmus);
  if (attr.exclude_user == attr.exclude_kernel) return name;
  if (!name.ends_with('/')) name += ':';
  return name + (attr.exclude_kernel ? 'u' : 'k');
}

}  // namespace tracedec::perf
