#include "formats/raw/arm.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "formats/coresight/streams.h"
#include "formats/raw/arm_image.h"

namespace tracedec::raw {
namespace {

using coresight::Layout;

bool is_armv7_protocol(std::string_view protocol) { return protocol == "etm3" || protocol == "ptm"; }

/// Those of common cores. The return stack is taken to be on, since trace without one never draws on it.
Registers usual_registers(std::string_view protocol, bool microcontroller) {
  if (protocol == "ptm") return {{"ETMCR", 0x2000'0000}, {"ETMCCER", 0x34c0'1ac2}, {"ETMIDR", 0x411c'f312}};
  if (protocol == "etm3") {
    if (microcontroller) return {{"ETMCR", 0}, {"ETMCCER", 0x1854'1800}, {"ETMIDR", 0x4114'f250}};
    return {{"ETMCR", 0}, {"ETMCCER", 0x3440'08f2}, {"ETMIDR", 0x410c'f250}};
  }
  Registers registers{{"TRCCONFIGR", 0x1001},
                      {"TRCIDR0", 0x2800'0ea1},
                      {"TRCIDR1", 0x4100'f403},
                      {"TRCIDR2", microcontroller ? 0x4 : 0x488},
                      {"TRCIDR8", 0}};
  if (protocol == "ete") {
    registers["TRCIDR1"] = 0x4100'fff0;
    registers["TRCIDR2"] = 0xc000'1088;
    registers["TRCDEVARCH"] = 0x4770'5a13;
  }
  return registers;
}

/// What the user gave comes first, then what the images say. `assumed` lists the rest.
Registers choose_registers(std::string_view protocol, const Options& options, std::string& assumed) {
  Registers known(options.registers.begin(), options.registers.end());
  for (const ImageOption& image : options.images) known.merge(core_settings_of(image));

  const auto profile = known.find("profile");
  Registers registers =
      usual_registers(protocol, profile != known.end() && profile->second == coresight::microcontroller);
  registers["profile"] = coresight::application;
  registers["arch"] = is_armv7_protocol(protocol) ? coresight::armv7 : coresight::recent_or_unknown;
  for (auto& [name, value] : registers) {
    if (const auto found = known.find(name); found != known.end()) {
      value = found->second;
    } else {
      assumed += value < 10 ? fmt::format(" {}={}", name, value) : fmt::format(" {}={:#x}", name, value);
    }
  }
  return registers;
}

int zeros_in_sync(std::string_view protocol) { return is_armv7_protocol(protocol) ? 5 : 11; }

std::size_t count_sync_points(const TraceRun& run, std::string_view protocol) {
  const std::size_t zeros_needed = zeros_in_sync(protocol);
  std::vector<std::uint8_t> bytes(run.size());
  bytes.resize(run.read(0, bytes));
  std::size_t count = 0;
  std::size_t zeros = 0;
  for (const std::uint8_t byte : bytes) {
    if (byte == 0x80 && zeros >= zeros_needed) ++count;
    zeros = byte == 0 ? zeros + 1 : 0;
  }
  return count;
}

/// What comes of reading bytes in one layout.
struct Trial {
  std::size_t sync_points = 0;
  std::uint64_t bytes = 0;
  std::uint64_t bytes_of_synced_sources = 0;

  Trial(Bytes sample, Layout layout, std::string_view protocol) {
    Recording recording{.files = {borrow_memory(sample)}};
    TraceRun dump;
    dump.append({.file = recording.files[0].get(), .size = sample.size()});
    coresight::add_dump(std::move(dump), layout, coresight::unknown_source, recording);
    for (const TraceStream& stream : recording.streams) {
      const std::size_t before = sync_points;
      for (const TraceRun& run : stream.runs) sync_points += count_sync_points(run, protocol);
      bytes += stream.size();
      if (sync_points > before) bytes_of_synced_sources += stream.size();
    }
  }
};

/// Read in the wrong layout, trace scatters over many IDs and its sync points break up.
Layout detect_layout(const TraceRun& dump, std::string_view protocol, bool known_to_be_framed) {
  std::vector<std::uint8_t> sample(std::min<std::uint64_t>(dump.size(), 256 * 1024));
  sample.resize(dump.read(0, sample));
  Layout best_layout = Layout::memory;
  Trial best(sample, best_layout, protocol);
  for (const Layout layout : {Layout::port, Layout::dstream}) {
    const Trial trial(sample, layout, protocol);
    if (trial.bytes_of_synced_sources <= best.bytes_of_synced_sources) continue;
    best = trial;
    best_layout = layout;
  }
  const std::size_t plain_sync_points = Trial(sample, Layout::unframed, protocol).sync_points;
  // Frames begin with an ID. Without them, sync points that lie a multiple of 16 apart may all fit into one.
  const auto first = std::ranges::find_if(sample, [](std::uint8_t byte) { return byte != 0; });
  const bool starts_plain = first != sample.end() && *first == 0x80 &&
                            first - sample.begin() == zeros_in_sync(protocol) &&
                            plain_sync_points >= best.sync_points;
  // Not all need survive: filler and a flag byte can look like a sync point too.
  const bool framed = !starts_plain && best.bytes_of_synced_sources > best.bytes / 2 &&
                      4 * best.sync_points >= 3 * plain_sync_points;
  return framed || known_to_be_framed ? best_layout : Layout::unframed;
}

const char* describe(Layout layout) {
  switch (layout) {
    case Layout::memory: return "frames";
    case Layout::port: return "TPIU frames";
    case Layout::dstream: return "DSTREAM frames";
    case Layout::unframed: break;
  }
  return "no frames";
}

}  // namespace

bool is_arm_protocol(std::string_view protocol) {
  return protocol == "etm4" || protocol == "ete" || is_armv7_protocol(protocol);
}

std::optional<Error> add_arm_dump(TraceRun dump, std::string_view protocol, const Options& options,
                                  Recording& recording) {
  const Layout layout = detect_layout(dump, protocol, options.framed);
  if (options.framed && layout == Layout::memory && options.wrap.value_or(0) % coresight::frame_size != 0) {
    return Error{fmt::format("--wrap {:#x} is inside a frame; give a multiple of 16", *options.wrap)};
  }
  std::string assumed;
  const Registers registers = choose_registers(protocol, options, assumed);
  const auto describe_source = [&](std::optional<std::uint8_t> trace_id) {
    TraceStream stream{.protocol = std::string(protocol), .trace_id = trace_id, .registers = registers};
    if (layout == Layout::unframed) stream.trace_id = options.trace_id;
    stream.registers[is_armv7_protocol(protocol) ? "ETMTRACEIDR" : "TRCTRACEIDR"] =
        stream.trace_id.value_or(0);
    return stream;
  };
  coresight::add_dump(std::move(dump), layout, describe_source, recording);

  recording.facts.emplace_back("framing", describe(layout));
  if (!assumed.empty()) {
    recording.warnings.push_back(
        fmt::format("a bare dump ({}) does not say how it was traced; assumed{}; correct these with --reg",
                    describe(layout), assumed));
  }
  return std::nullopt;
}

}  // namespace tracedec::raw
