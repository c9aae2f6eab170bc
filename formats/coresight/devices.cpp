#include "formats/coresight/devices.h"

#include <algorithm>
#include <array>

#include "formats/coresight/streams.h"

namespace tracedec::coresight {
namespace {

struct SourceKind {
  std::string_view type_prefix;
  std::string_view protocol;
  std::string_view needed_registers;
  std::string_view other_registers;
  std::string_view id_register;
  unsigned id_shift;
};

constexpr std::string_view etm3_needed = "ETMCR,ETMCCER,ETMIDR";
constexpr std::string_view etm4_needed = "TRCCONFIGR,TRCIDR0,TRCIDR1,TRCIDR2";
constexpr std::string_view etm4_other =
    "TRCTRACEIDR,TRCIDR8,TRCIDR9,TRCIDR10,TRCIDR11,TRCIDR12,TRCIDR13,TRCDEVARCH";

constexpr auto source_kinds = std::to_array<SourceKind>({
    {"etm4", "etm4", etm4_needed, etm4_other, "TRCTRACEIDR", 0},
    {"ete", "ete", etm4_needed, etm4_other, "TRCTRACEIDR", 0},
    {"etm3", "etm3", etm3_needed, "ETMTRACEIDR", "ETMTRACEIDR", 0},
    {"ptm", "ptm", etm3_needed, "ETMTRACEIDR", "ETMTRACEIDR", 0},
    {"pft", "ptm", etm3_needed, "ETMTRACEIDR", "ETMTRACEIDR", 0},
    {"stm", "stm", "", "STMTCSR", "STMTCSR", 16},
    {"itm", "itm", "", "ITMTCR", "ITMTCR", 16},
});

/// A register's key may go on with its number or size, as in TRCIDR0(id:0x78).
std::optional<std::uint64_t> register_value(const IniSection& registers, std::string_view name) {
  const std::string wanted = lower_case(name);
  for (const auto& [key, value] : registers.entries) {
    if (key.substr(0, key.find_first_of("( \t")) == wanted) return parse_number(value);
  }
  return std::nullopt;
}

bool traces_context_ids(const Registers& registers) {
  const auto has_bits = [&](std::string_view name, std::uint64_t bits) {
    const auto found = registers.find(name);
    return found != registers.end() && (found->second & bits) != 0;
  };
  return has_bits("TRCCONFIGR", 1 << 6) || has_bits("ETMCR", 3 << 14);
}

Profile profile_named(char letter) {
  if (letter == 'm') return microcontroller;
  return letter == 'r' ? real_time : application;
}

Architecture architecture_of_cortex(const std::string& model) {
  const auto is_among = [&](std::string_view list) {
    return std::ranges::count(parse_list(list), model) != 0;
  };
  if (is_among("a5,a7,a8,a9,a12,a15,a17,r4,r4f,r5,r5f,r7,r8,m0,m0+,m1,m3,m4,m4f,m7")) return armv7;
  if (is_among("a32,a34,a35,a53,a57,a72,a73,r52,r52+,m23,m33,m35p,m52,m55,m85")) return armv8;
  return recent_or_unknown;
}

}  // namespace

Registers core_settings(std::string_view type) {
  constexpr std::string_view cortex = "cortex-";
  const std::string name = lower_case(type);
  if (name.starts_with(cortex) && name.size() > cortex.size()) {
    const std::string model = name.substr(cortex.size());
    return {{"profile", profile_named(model[0])}, {"arch", architecture_of_cortex(model)}};
  }
  const std::size_t dash = name.rfind('-');
  const bool names_profile = name.starts_with("arm") && dash != std::string::npos && dash + 1 < name.size();
  const std::string version = name.substr(0, dash);
  Architecture architecture = recent_or_unknown;
  if (version.starts_with("armv7")) architecture = armv7;
  if (version == "armv8" || (version >= "armv8.0" && version <= "armv8.2")) architecture = armv8;
  return {{"profile", names_profile ? profile_named(name[dash + 1]) : application}, {"arch", architecture}};
}

SourceDevice SourceDevice::read(const Ini& device) {
  const std::string type = device.section("device").text("type");
  std::string plain_type = lower_case(type);
  if (plain_type.starts_with("etmv")) plain_type.erase(3, 1);
  const auto* kind = std::ranges::find_if(
      source_kinds, [&](const SourceKind& known) { return plain_type.starts_with(known.type_prefix); });
  SourceDevice source{.stream = unknown_source(std::nullopt)};
  if (kind == source_kinds.end()) {
    source.fault = "its type \"" + type + "\" is not known";
    return source;
  }

  Registers& registers = source.stream.registers;
  for (const std::string_view names : {kind->needed_registers, kind->other_registers}) {
    for (const std::string& name : parse_list(names)) {
      if (const auto value = register_value(device.section("regs"), name)) {
        registers[name] = *value;
      } else if (names == kind->needed_registers) {
        source.fault = "it lacks a value for " + name;
      }
    }
  }
  if (const auto id = registers.find(kind->id_register); id != registers.end()) {
    source.stream.trace_id = static_cast<std::uint8_t>(id->second >> kind->id_shift & 0x7f);
  }
  if (traces_context_ids(registers)) registers["tid_in"] = in_context_id;
  if (source.fault.empty()) source.stream.protocol = kind->protocol;
  return source;
}

}  // namespace tracedec::coresight
