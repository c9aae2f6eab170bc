#include "decoders/intel_pt/clock.h"

#include <doctest/doctest.h>

#include "scenario.h"

namespace tracedec::test {
namespace {

/// The counter after some packets. The crystal ticks once in 100, and an MTC comes with every 8th.
std::uint64_t ticks_after(std::string_view packets, Registers registers = {}) {
  registers.insert({{"mtc_freq", 3}, {"ctc_numerator", 200}, {"ctc_denominator", 2}, {"nom_freq", 20}});
  const pt::Config config(TraceStream{.registers = registers});
  std::vector<std::uint8_t> bytes = Scenario("a: nop").trace(packets);
  const std::size_t size = bytes.size();
  bytes.resize(size + pt::read_slack);
  pt::PacketReader reader(Bytes(bytes).first(size), config.errata);
  pt::Clock clock(config);
  while (reader.at != reader.end) clock.apply(reader.next());
  return clock.ticks().value_or(0);
}

}  // namespace

TEST_CASE("MTC counts crystal ticks from where TMA puts the TSC") {
  CHECK(ticks_after("mtc(1) cyc(5)") == 0);
  CHECK(ticks_after("tsc(10000) mtc(1)") == 10'000);
  CHECK(ticks_after("tsc(10000) tma(5,30) mtc(1)") == 10'000 - 30 + 3 * 100);
  CHECK(ticks_after("tsc(10000) tma(0x7f8,0) mtc(0) mtc(2)") ==
        10'000 + 3 * 800);  // It wraps, and one is dropped.
  CHECK(ticks_after("tsc(10000) tma(0xff00,0) mtc(0x50) mtc(0x51)", {{"mtc_freq", 12}}) ==
        10'000 + 0x1100 * 100);
}

TEST_CASE("a CYC that a threshold held back past an MTC counts from the CYC before") {
  const Registers threshold_256{{"cyc_thresh", 9}};
  CHECK(ticks_after("tsc(1000) tma(0,0) cbr(20) cyc(700) mtc(1) cyc(300)", threshold_256) == 2000);
  // The core's clock stood still for a while.
  CHECK(ticks_after("tsc(1000) tma(0,0) cbr(20) cyc(300) mtc(1) cyc(300)", threshold_256) == 2100);
}

TEST_CASE("CYC fills in at the ratio of the nominal frequency to CBR") {
  CHECK(ticks_after("tsc(1000) cbr(40) cyc(100)") == 1050);
  CHECK(ticks_after("tsc(1000) cbr(40) cyc(100) cbr(10) cyc(100)") == 1250);
  CHECK(ticks_after("tsc(1000) tma(0,0) cbr(20) cyc(790) mtc(1) cyc(10)") == 1810);
}

TEST_CASE("a CYC that covers several MTC periods counts once") {
  CHECK(ticks_after("tsc(1000) tma(0,0) cbr(20) cyc(800) mtc(1) mtc(2) mtc(3) cyc(1700)") ==
        1000 + 800 + 1700);
  CHECK(ticks_after("tsc(1000) tma(0,0) cbr(20) cyc(800) mtc(1) mtc(2) mtc(3) cyc(10)") == 1000 + 3 * 800);
}

TEST_CASE("without the nominal frequency, the pace of cycles is measured") {
  const Registers unknown{{"nom_freq", 0}};
  CHECK(ticks_after("tsc(1000) tma(0,0) cbr(20) mtc(1) cyc(100)", unknown) == 1800);
  CHECK(ticks_after("tsc(1000) tma(0,0) mtc(1) cyc(400) mtc(2) cyc(100)", unknown) == 2600 + 200);
  CHECK(ticks_after("tsc(1000) cyc(100) psb+ tsc(1300) psbend cyc(10)", unknown) == 1330);
  CHECK(ticks_after("tsc(1000) cyc(100) tsc(9000) cyc(10)", unknown) == 9000);
}

TEST_CASE("SKL168: a CYC lost before a PSB does not spoil the pace") {
  CHECK(
      ticks_after(
          "tsc(1000) tma(0,0) mtc(1) cyc(400) mtc(2) psb+ tsc(3000) tma(20,0) psbend cyc(1) mtc(3) cyc(100)",
          {{"nom_freq", 0}}) == 3400 + 200);
}

TEST_CASE("the counter's top byte comes from the recording") {
  constexpr std::uint64_t wrap = std::uint64_t{1} << 56;
  const pt::Config config(
      {}, TimeConversion{.shift = 1, .multiplier = 1, .zero = 7, .reference_ticks = 3 * wrap + 10});
  const pt::Clock clock(config);
  CHECK(clock.to_ns(20) == (3 * wrap + 20) / 2 + 7);
  CHECK(clock.to_ns(wrap - 20) == (3 * wrap - 20) / 2 + 7);
}

}  // namespace tracedec::test
