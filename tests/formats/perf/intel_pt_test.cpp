#include <tuple>

#include <doctest/doctest.h>

#include "perf_file.h"

namespace tracedec::test {
namespace {

Recording read_pt(std::uint64_t config, std::string_view cpuid, const PtInfo& info = {}) {
  PerfFile file({event(with_time, {9}), pt_event(with_time, config)});
  file.pt_info(info);
  file.trace(0, "abcdefgh", {.reference = 1234});
  file.trace(8, "ijklmnop", {.reference = 5678});
  file.feature(9, Fields().counted_text(cpuid));
  return read(file);
}

TEST_CASE("PT registers come from the cpuid, the event and AUXTRACE_INFO") {
  CHECK(read_pt(0x16601, "GenuineIntel,6,151,2").streams.at(0).registers == Registers{{"family", 6},
                                                                                      {"model", 151},
                                                                                      {"stepping", 2},
                                                                                      {"mtc_freq", 5},
                                                                                      {"ctc_numerator", 200},
                                                                                      {"ctc_denominator", 2},
                                                                                      {"nom_freq", 24},
                                                                                      {"branch", 1}});
  CHECK_FALSE(read_pt(0, "AuthenticAMD,25,17,1").streams.at(0).registers.contains("family"));
}

TEST_CASE("return compression is noted when it is off") {
  CHECK(read_pt(0x801, "").streams.at(0).registers.at("noretcomp") == 1);
}

TEST_CASE("cycle counting is noted with its threshold") {
  const Registers registers = read_pt(0x280003, "").streams.at(0).registers;
  CHECK(registers.at("cyc") == 1);
  CHECK(registers.at("cyc_thresh") == 5);
}

TEST_CASE("branch tracing is off only with the pass-through bit") {
  const auto branch = [](std::uint64_t config) {
    return read_pt(config, "").streams.at(0).registers.at("branch");
  };
  CHECK(branch(0x0000) == 1);
  CHECK(branch(0x0001) == 0);
  CHECK(branch(0x2000) == 1);
  CHECK(branch(0x2001) == 1);
}

TEST_CASE("what the oldest AUXTRACE_INFO lacks is left out") {
  PerfFile file({pt_event(with_time)});
  file.add(record(auxtrace_info, Fields().u32(1).u32(0).words({pt_pmu, 1, 6, 0, 1, pt_tsc, 0x800, 0, 0, 0})));
  file.trace(0, "abcdefgh");
  const Recording recording = read(file);
  CHECK(recording.streams.at(0).registers == Registers{{"branch", 1}});
  CHECK(recording.sideband.timed);
}

TEST_CASE("address filters are the filter string's ranges") {
  const Recording recording = read_pt(
      0, "",
      {.filter = "filter 0x1130/0x2a@/bin/a,stop 0x5/0x1@/bin/a,filter 0xffffffff81000000/4096 filter main"});
  const auto& filters = recording.streams.at(0).filters;
  REQUIRE(filters.size() == 2);
  CHECK(std::tie(filters[0].start, filters[0].size, filters[0].path) == std::tuple(0x1130U, 0x2aU, "/bin/a"));
  CHECK(std::tie(filters[1].start, filters[1].size, filters[1].path) ==
        std::tuple(0xffffffff81000000, 4096U, ""));
}

TEST_CASE("the time conversion is that of AUXTRACE_INFO, with the first chunk's reference") {
  const auto [shift, multiplier, zero, reference, cycles, mask] =
      read_pt(pt_tsc, "", {.shift = 31, .multiplier = 900, .zero = 77}).time_conversion.value();
  CHECK(std::tuple(shift, multiplier, zero, reference) == std::tuple(31, 900U, 77U, 1234U));
}

TEST_CASE("a time conversion that is out of range is refused") {
  for (const PtInfo& info :
       {PtInfo{.shift = 64}, PtInfo{.multiplier = 0}, PtInfo{.multiplier = 1ULL << 32}}) {
    const Recording recording = read_pt(pt_tsc, "", info);
    CHECK_FALSE(recording.time_conversion);
    CHECK_FALSE(recording.sideband.timed);
    CHECK(warns(recording, "time conversion"));
  }
}

TEST_CASE("TIME_CONV of either length gives the conversion, unless it says that there is none") {
  const auto conversion = [](const std::vector<std::uint64_t>& fields) {
    PerfFile file;
    file.add(record(time_conv, Fields().words(fields)));
    return read(file).time_conversion;
  };
  CHECK(conversion({1, 6, 1000}).value().to_ns(100) == 1300);
  CHECK(conversion({1, 6, 1000, 0, 0, 1}).value().to_ns(100) == 1300);
  CHECK_FALSE(conversion({1, 6, 1000, 0, 0, 0}));
}

}  // namespace
}  // namespace tracedec::test
