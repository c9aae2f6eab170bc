#include "formats/perf/intel_pt.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>
#include <string_view>

#include "formats/cursor.h"

namespace tracedec::perf {
namespace {

constexpr std::array<std::uint8_t, 16> psb{2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
                                           2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82};

/// perf has added to the end of this list over time; what a recording lacks reads as 0.
struct Info {
  std::uint64_t pmu_type = 0;
  ClockTerms clock{};
  std::uint64_t tsc_mask = 0;
  std::uint64_t noretcomp_mask = 0;
  bool snapshot = false;
  std::uint64_t mtc_freq_mask = 0;
  std::uint64_t ctc_numerator = 0;
  std::uint64_t ctc_denominator = 0;
  std::uint64_t max_non_turbo_ratio = 0;
  std::string filter{};
};

Info parse_info(Bytes bytes) {
  Cursor fields(bytes);
  Info info;
  info.pmu_type = fields.u64();
  info.clock = {
      .shift = fields.u64(), .multiplier = fields.u64(), .zero = fields.u64(), .valid = fields.u64() != 0};
  info.tsc_mask = fields.u64();
  info.noretcomp_mask = fields.u64();
  fields.skip(8);  // How switches were recorded.
  info.snapshot = fields.u64() != 0;
  fields.skip(2, 8);  // Whether buffers are per CPU; the MTC bit.
  info.mtc_freq_mask = fields.u64();
  info.ctc_numerator = fields.u64();
  info.ctc_denominator = fields.u64();
  fields.skip(8);  // The CYC bit.
  info.max_non_turbo_ratio = fields.u64();
  info.filter = fields.padded_text(fields.u64());
  return info;
}

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// A decimal number, or a hexadecimal one after 0x, that follows `prefix`.
std::optional<std::uint64_t> consume_number(std::string_view& text, std::string_view prefix) {
  if (!consume(text, prefix)) return std::nullopt;
  const int base = consume(text, "0x") ? 16 : 10;
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  text.remove_prefix(end - text.data());
  return error == std::errc() ? std::optional(value) : std::nullopt;
}

void add_cpu(std::string_view cpuid, Registers& registers) {
  const auto family = consume_number(cpuid, "GenuineIntel,");
  const auto model = consume_number(cpuid, ",");
  if (!family || !model) return;
  registers["family"] = *family;
  registers["model"] = *model;
  if (const auto stepping = consume_number(cpuid, ",")) registers["stepping"] = *stepping;
}

void add_config(std::uint64_t config, const Info& info, Registers& registers) {
  // Without the pass-through bit the kernel turns branch tracing on, whatever the branch bit says.
  constexpr std::uint64_t pass_through = 1 << 0;
  constexpr std::uint64_t branch = 1 << 13;
  registers["branch"] = (config & (pass_through | branch)) == pass_through ? 0 : 1;
  if ((config & info.noretcomp_mask) != 0) registers["noretcomp"] = 1;
  constexpr std::uint64_t cyc = 1 << 1;
  constexpr unsigned cyc_thresh_shift = 19;
  if ((config & cyc) != 0) {
    registers["cyc"] = 1;
    registers["cyc_thresh"] = config >> cyc_thresh_shift & 0xf;
  }
  if (info.mtc_freq_mask != 0) {
    registers["mtc_freq"] = (config & info.mtc_freq_mask) >> std::countr_zero(info.mtc_freq_mask);
  }
}

/// The text is a list such as "filter 0x1000/0x20@/bin/ls,stop 0x2000@/bin/ls", with symbols resolved.
std::vector<AddressFilter> parse_filters(std::string_view text) {
  std::vector<AddressFilter> filters;
  const auto consume_word = [&text] {
    const std::string_view word = text.substr(0, text.find_first_of(", "));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    return word;
  };
  while (!text.empty()) {
    if (consume_word() != "filter") continue;
    std::string_view range = consume_word();
    const auto start = consume_number(range, "");
    const auto size = consume_number(range, "/");
    if (start && size && (range.empty() || consume(range, "@"))) {
      filters.push_back({.start = *start, .size = *size, .path = std::string(range)});
    }
  }
  return filters;
}

}  // namespace

void read_intel_pt_setup(Bytes info, const Events& events, const Features& features, TraceSetup& setup) {
  const Info parsed = parse_info(info);
  setup.clock = parsed.clock;
  setup.snapshot = parsed.snapshot;
  setup.sync_marker = psb;
  setup.filters = parse_filters(parsed.filter);

  add_cpu(features.cpuid(), setup.registers);
  if (parsed.ctc_numerator != 0 && parsed.ctc_denominator != 0) {
    setup.registers["ctc_numerator"] = parsed.ctc_numerator;
    setup.registers["ctc_denominator"] = parsed.ctc_denominator;
  }
  if (parsed.max_non_turbo_ratio != 0) setup.registers["nom_freq"] = parsed.max_non_turbo_ratio;
  if (const Attr* event = events.first_of_type(parsed.pmu_type)) {
    add_config(event->config, parsed, setup.registers);
    setup.has_timestamps = (event->config & parsed.tsc_mask) != 0;
  }
}

}  // namespace tracedec::perf
