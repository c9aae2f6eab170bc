#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/recording.h"

namespace tracedec::pt {

/// By their names in Intel's specification updates. docs/intel-pt.md says what each does.
struct Errata {
  bool bdm64 = false;
  bool bdm70 = false;
  bool skd007 = false;
  bool skd010 = false;
  bool skd022 = false;
  bool skl014 = false;
  bool skl168 = false;
  bool skz84 = false;
  bool apl11 = false;
  bool apl12 = false;

  std::vector<std::string_view> names() const;
};

inline constexpr auto register_names = std::to_array<std::string_view>(
    {"family", "model", "stepping", "mtc_freq", "ctc_numerator", "ctc_denominator", "nom_freq", "branch",
     "noretcomp", "cyc", "cyc_thresh", "addr0_a", "addr0_b", "addr1_a", "addr1_b", "addr2_a", "addr2_b",
     "addr3_a", "addr3_b"});

/// How one stream was recorded.
struct Config {
  explicit Config(const TraceStream& stream, const std::optional<TimeConversion>& conversion = std::nullopt);

  Errata errata;
  bool may_defer_tips = true;  ///< It may send a TIP after TNT bits of later branches.
  bool traces_branches = true;
  bool compresses_returns = true;
  bool sends_cyc = false;           ///< False if that is unknown.
  std::uint64_t cyc_threshold = 0;  ///< Cycles that must pass between two CYC packets.
  std::vector<AddressFilter> filters;

  unsigned mtc_freq = 0;
  std::uint32_t ctc_numerator = 0;
  std::uint32_t ctc_denominator = 0;
  std::uint8_t nom_freq = 0;
  std::optional<TimeConversion> time_conversion;
};

}  // namespace tracedec::pt
