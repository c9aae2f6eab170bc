#include "formats/perf/cs_etm.h"

#include <array>
#include <span>

#include <fmt/core.h>

#include "formats/coresight/streams.h"
#include "formats/cursor.h"

namespace tracedec::perf {
namespace {

constexpr std::uint64_t etm3_magic = 0x3030'3030'3030'3030;
constexpr std::uint64_t etm4_magic = 0x4040'4040'4040'4040;
constexpr std::uint64_t ete_magic = 0x5050'5050'5050'5050;

// The words of a CPU's block, in order. The nameless one is TRCAUTHSTATUS, which decoding does not need.
constexpr auto etm3_words = std::to_array<std::string_view>({"ETMCR", "ETMTRACEIDR", "ETMCCER", "ETMIDR"});
constexpr auto ete_words = std::to_array<std::string_view>(
    {"TRCCONFIGR", "TRCTRACEIDR", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCIDR8", "", "TRCDEVARCH"});

/// The bits of the event's config, which are also those of ETMCR.
namespace asked {
constexpr std::uint64_t cycles = 1 << 12;
constexpr std::uint64_t timestamps = 1 << 28;
constexpr std::uint64_t return_stack = 1 << 29;
}  // namespace asked

/// The bits of TRCCONFIGR.
namespace enabled {
constexpr std::uint64_t cycles = 1 << 4;
constexpr std::uint64_t context_id = 1 << 6;
constexpr std::uint64_t vmid = 1 << 7;
constexpr std::uint64_t timestamps = 1 << 11;
constexpr std::uint64_t return_stack = 1 << 12;
}  // namespace enabled

std::span<const std::string_view> words_of(std::uint64_t magic) {
  if (magic == etm3_magic) return etm3_words;
  if (magic == etm4_magic) return std::span(ete_words).first(ete_words.size() - 1);
  if (magic == ete_magic) return ete_words;
  return {};
}

/// perf records what it asked for; the kernel grants only these three, and a return stack if there is one.
void describe_etm3(TraceStream& unit) {
  Registers& registers = unit.registers;
  const bool has_return_stack = (registers["ETMCCER"] >> 23 & 1) != 0;
  registers["ETMCR"] &= asked::cycles | asked::timestamps | (has_return_stack ? asked::return_stack : 0);
  registers["arch"] = coresight::armv7;
  unit.protocol = (registers["ETMIDR"] >> 8 & 0xf) == 3 ? "ptm" : "etm3";
  unit.trace_id = static_cast<std::uint8_t>(registers["ETMTRACEIDR"] & 0x7f);
}

/// Early versions of perf wrote the config of `early_event`, if given, in the place of TRCCONFIGR.
void describe_etm4(TraceStream& unit, const Attr* early_event) {
  Registers& registers = unit.registers;
  std::uint64_t& config = registers["TRCCONFIGR"];
  if (early_event != nullptr && config == early_event->config) {
    config = ((config & asked::cycles) != 0 ? enabled::cycles : 0) |
             ((config & asked::timestamps) != 0 ? enabled::timestamps : 0) |
             ((config & asked::return_stack) != 0 ? enabled::return_stack : 0);
  }
  // The kernel passes over a request for a return stack that the unit lacks.
  if ((registers["TRCIDR0"] >> 9 & 1) == 0) config &= ~enabled::return_stack;
  if ((config & enabled::context_id) != 0) registers["tid_in"] = coresight::in_context_id;
  if ((config & enabled::vmid) != 0) registers["tid_in"] = coresight::in_vmid;
  registers["arch"] = coresight::recent_or_unknown;

  // simpleperf writes an ETE block for any unit that has a TRCDEVARCH.
  const auto architecture = registers.find("TRCDEVARCH");
  unit.protocol = architecture != registers.end() && (architecture->second >> 12 & 0xf) != 4 ? "ete" : "etm4";
  unit.trace_id = static_cast<std::uint8_t>(registers["TRCTRACEIDR"] & 0x7f);
}

}  // namespace

void read_cs_etm_setup(Bytes words, const Events& events, const Features& /*features*/, TraceSetup& setup) {
  constexpr std::uint64_t newest_version = 2;
  constexpr std::uint64_t virtual_counter = 1;
  Cursor fields(words);
  const std::uint64_t version = fields.u64();
  const std::uint32_t cpus = fields.u32();
  const Attr* event = events.first_of_type(fields.u32());
  const bool snapshot = fields.u64() != 0;
  if (version > newest_version) {
    setup.warning = fmt::format("version {} of the cs_etm header is not known; update tracedec", version);
    return;
  }
  setup.snapshot = snapshot;

  bool stamps_kernel_time = true;
  for (std::uint32_t index = 0; index < cpus && fields.ok(); ++index) {
    const std::uint64_t magic = fields.u64();
    const auto names = words_of(magic);
    TraceStream unit{.cpu = static_cast<std::int32_t>(fields.u64() & 0x7fff'ffff),
                     .registers = {{"profile", coresight::application}}};
    if (version == 0 && names.empty()) break;
    const std::uint64_t count = version == 0 ? names.size() : fields.u64();
    Cursor block(fields.take(count, sizeof(std::uint64_t)));
    for (const std::string_view name : names) unit.registers[std::string(name)] = block.u64();
    unit.registers.erase("");
    if (names.empty() || !block.ok()) continue;

    if (magic == etm3_magic) {
      describe_etm3(unit);
    } else {
      describe_etm4(unit, version == 0 ? event : nullptr);
    }
    stamps_kernel_time = stamps_kernel_time && magic != etm3_magic && block.u64() == virtual_counter &&
                         (unit.registers["TRCCONFIGR"] & enabled::timestamps) != 0;
    setup.units.push_back(std::move(unit));
  }
  setup.has_timestamps = stamps_kernel_time && !setup.units.empty();
  if (setup.units.size() < cpus || setup.units.empty()) {
    setup.warning =
        fmt::format("the cs_etm header describes only {} of {} CPUs; the others' trace is skipped",
                    setup.units.size(), cpus);
  }
}

}  // namespace tracedec::perf
