#include "decoders/intel_pt/config.h"

#include <algorithm>

#include <fmt/core.h>

namespace tracedec::pt {
namespace {

struct Family {
  std::vector<unsigned> models;  // 0xFFMM: family and model.
  Errata errata;
  bool big_cores_only = false;  // They send every TIP in order.
};

// Kept here rather than asked of libipt, whose table ends with the CPUs of its release.
Family family_of(std::uint64_t cpu) {
  const std::array<Family, 8> families{{
      // Broadwell
      {{0x63d, 0x647, 0x64f, 0x656}, {.bdm64 = true, .bdm70 = true}, true},
      // Skylake to Comet Lake
      {{0x64e, 0x65e, 0x68e, 0x69e, 0x6a5, 0x6a6},
       {.bdm70 = true, .skd007 = true, .skd010 = true, .skd022 = true, .skl014 = true, .skl168 = true},
       true},
      // Skylake to Ice Lake servers
      {{0x655, 0x66a, 0x66c}, {.bdm70 = true, .skd022 = true, .skl014 = true, .skz84 = true}, true},
      // Servers from Sapphire Rapids on
      {{0x68f, 0x6cf, 0x6ad, 0x6ae, 0x1301}, {.bdm70 = true, .skd022 = true, .skz84 = true}, true},
      // Cannon Lake to Rocket Lake
      {{0x666, 0x67d, 0x67e, 0x68c, 0x68d, 0x6a7, 0x6a8},
       {.bdm70 = true, .skd022 = true, .skl014 = true},
       true},
      // Hybrids, from Alder Lake on
      {{0x697, 0x69a, 0x6aa, 0x6ac, 0x6b5, 0x6b7, 0x6ba, 0x6bd, 0x6bf, 0x6c5, 0x6c6, 0x6cc, 0x6d5, 0x1201,
        0x1203},
       {.bdm70 = true, .skd022 = true, .apl11 = true}},
      // Goldmont
      {{0x65c, 0x65f}, {.apl11 = true, .apl12 = true}},
      // Later Atoms
      {{0x67a, 0x686, 0x696, 0x69c, 0x6af, 0x6b6, 0x6be, 0x6dd}, {.apl11 = true}},
  }};
  const auto* found = std::ranges::find_if(
      families, [&](const Family& family) { return std::ranges::count(family.models, cpu) != 0; });
  return found != families.end() ? *found : Family{};
}

}  // namespace

std::vector<std::string_view> Errata::names() const {
  const std::array<std::pair<bool, std::string_view>, 10> all{{{bdm64, "BDM64"},
                                                               {bdm70, "BDM70"},
                                                               {skd007, "SKD007"},
                                                               {skd010, "SKD010"},
                                                               {skd022, "SKD022"},
                                                               {skl014, "SKL014"},
                                                               {skl168, "SKL168"},
                                                               {skz84, "SKZ84"},
                                                               {apl11, "APL11"},
                                                               {apl12, "APL12"}}};
  std::vector<std::string_view> active;
  for (const auto& [applies, name] : all) {
    if (applies) active.push_back(name);
  }
  return active;
}

Config::Config(const TraceStream& stream, const std::optional<TimeConversion>& conversion)
    : filters(stream.filters), time_conversion(conversion) {
  const auto value = [&](std::string_view name, std::uint64_t otherwise = 0) {
    const auto found = stream.registers.find(name);
    return found != stream.registers.end() ? found->second : otherwise;
  };
  const Family family = family_of(value("family", 6) << 8 | value("model"));
  errata = family.errata;
  may_defer_tips = !family.big_cores_only;
  traces_branches = value("branch", 1) != 0;
  compresses_returns = value("noretcomp") == 0;
  sends_cyc = value("cyc") != 0;
  cyc_threshold = (std::uint64_t{1} << (value("cyc_thresh") & 0xf)) / 2;
  mtc_freq = value("mtc_freq") & 0xf;
  ctc_numerator = static_cast<std::uint32_t>(value("ctc_numerator"));
  ctc_denominator = static_cast<std::uint32_t>(value("ctc_denominator"));
  nom_freq = static_cast<std::uint8_t>(value("nom_freq"));
  for (int range = 0; range < 4; ++range) {
    const std::uint64_t first = value(fmt::format("addr{}_a", range));
    const std::uint64_t last = value(fmt::format("addr{}_b", range));
    if (last > first) filters.push_back({first, last - first + 1});
  }
}

}  // namespace tracedec::pt
