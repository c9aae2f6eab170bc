#include <array>
#include <map>
#include <stdexcept>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "generator/etm_packets.h"
#include "support/files.h"
#include "support/shell.h"
#include "tracedec/session.h"

namespace tracedec::test {
namespace {

using generator::EtmException;
using generator::EtmPackets;

/// Addresses, gaps and instrumentation as words, and how often each instruction ran.
struct Listener final : Stage {
  bool consume(const Batch& batch) override {
    auto event = batch.events.begin();
    for (std::size_t position = 0; position <= batch.blocks.size(); ++position) {
      for (; event != batch.events.end() && event->position == position; ++event) {
        if (event->kind == EventKind::gap)
          story += fmt::format("[{}] ", name(batch.gaps[event->value].cause));
        if (event->kind == EventKind::instrumentation)
          story += fmt::format("{:x}={:x} ", event->ip, event->value);
      }
      if (position == batch.blocks.size()) break;
      std::uint64_t address = batch.address(batch.blocks[position]);
      for (const std::uint8_t length : batch.block(batch.blocks[position]).lengths) {
        story += fmt::format("{:x} ", address);
        ++runs[address];
        address += length;
      }
    }
    return true;
  }

  std::string story;
  std::map<std::uint64_t, int> runs;
};

Listener listen(Result<Session> session) {
  if (!session) throw std::runtime_error(session.error().message);
  Listener listener;
  session->add_stage(listener);
  const ByteCounts bytes = session->run().bytes;
  CHECK(bytes.decoded + bytes.padding + bytes.skipped + bytes.unselected == bytes.total);
  return listener;
}

/// At 0x10: NOP; B.EQ 0x10; CBGT 0x10, which is newer than OpenCSD 1.3; BL 0x24; RET; RET.
constexpr auto code =
    std::to_array<std::uint32_t>({0xd503201f, 0x54ffffe0, 0x74003fc0, 0x94000002, 0xd65f03c0, 0xd65f03c0});

std::string flow(const std::string& protocol, const generator::Bytes& trace,
                 std::map<std::string, std::uint64_t> registers = {}) {
  const std::span image(reinterpret_cast<const std::uint8_t*>(code.data()), sizeof code);
  return listen(Session::open_memory(trace, {.images = {{.path = "code", .bytes = image, .address = 0x10}},
                                             .raw_protocol = protocol,
                                             .registers = std::move(registers),
                                             .engine = Engine::reference}))
      .story;
}

EtmPackets& sync(EtmPackets& packets, std::uint64_t ip = 0x10) {
  return packets.async().trace_info().trace_on().address_with_context(ip, {}, generator::AddressForm::full);
}

TEST_CASE("OpenCSD's troubles are gaps, and decoding goes on") {
  EtmPackets packets;
  sync(packets).atoms("E");
  std::string cause;
  SUBCASE("overflow") {
    packets.overflow();
    cause = "overflow";
  }
  SUBCASE("a reserved header") {
    packets.raw({0x08}).atoms("EE");
    cause = "bad-packet";
  }
  SUBCASE("no code") {
    packets.address(0x5000).atoms("E");
    cause = "missing-image";
  }
  SUBCASE("an exception beyond a branch that has no atom") {
    packets.exception(EtmException::irq).address(0x1c);
    cause = "code-mismatch";
  }
  SUBCASE("a commit of an exception that has no address") {
    packets.exception(EtmException::irq).commit(1);
    cause = "bad-packet";
  }
  SUBCASE("a mispredict with only addresses to take back") {
    packets.address(0x10).address(0x10).address(0x10).mispredict();
    cause = "unsupported";
  }
  sync(packets).atoms("N");
  CHECK(flow("etm4", packets.bytes()) == "10 14 [" + cause + "] 10 14 ");
}

TEST_CASE("OpenCSD follows what is newer than it") {
  EtmPackets packets;
  sync(packets).atoms("NE").raw({0x09, 1, 0x2a, 0, 0, 0, 0, 0, 0, 0}).atoms("NN");
  CHECK(flow("ete", packets.bytes()) == "10 14 18 0=2a 10 14 18 ");
}

TEST_CASE("an exception at a branch's target leaves OpenCSD's return stack alone") {
  EtmPackets packets;
  sync(packets, 0x1c).atoms("EE").exception(EtmException::irq, true).address(0x10);
  packets.address(0x24).atoms("EE");
  CHECK(flow("etm4", packets.bytes(), {{"TRCCONFIGR", 0x1001}}) == "1c 24 24 20 ");
}

TEST_CASE("a return that OpenCSD's return stack does not have is a gap") {
  EtmPackets packets;
  sync(packets, 0x20).atoms("E");
  SUBCASE("before an atom") { packets.atoms("E"); }
  SUBCASE("before an exception") { packets.exception(EtmException::irq).address(0x10); }
  sync(packets).atoms("N");
  CHECK(flow("etm4", packets.bytes(), {{"TRCCONFIGR", 0x1001}}) == "20 [bad-packet] 10 14 ");
}

TEST_CASE("an ETMv3 P-header that leads to no instruction gives none") {
  // Sync at 0x10, where the first word is no branch in A32 either.
  generator::Bytes trace{0, 0, 0, 0, 0, 0x80, 0x08, 0x20, 0x10, 0, 0, 0, 0x84};
  SUBCASE("it has no atom") {
    generator::put(trace, generator::Bytes{0x80, 0x80, 0x80, 0x84});
    CHECK(flow("etm3", trace) == "10 14 ");
  }
  SUBCASE("the code is Jazelle") {
    generator::put(trace, generator::Bytes{0x08, 0x30, 0x10, 0, 0, 0, 0x84, 0x84});
    CHECK(flow("etm3", trace) == "10 [unsupported] ");
  }
}

TEST_CASE("a configuration that OpenCSD refuses is a gap") {
  constexpr std::uint64_t data_values = 4;
  CHECK(flow("etm3", {0, 0, 0, 0, 0, 0x80}, {{"ETMCR", data_values}}) == "[unsupported] ");
}

TEST_CASE("ITM gives what software wrote, and its losses") {
  CHECK(flow("itm", {0, 0, 0, 0, 0, 0x80, 0x19, 0xbb, 0x70, 0x18, 0x0a, 0x45, 0x23, 0x04, 0x19, 1}) ==
        "3=bb [overflow] 21=2345 [bad-packet] ");
}

TEST_CASE("ETMv3, PTM and STM snapshots agree with trc_pkt_lister" * doctest::skip(no_outside_recordings())) {
  const ScratchFolder scratch;
  const auto lister = [&](const std::string& folder, const std::string& filter) {
    return split(shell_output(fmt::format("cd {} && trc_pkt_lister -ss_dir {} -decode_only -logstdout | {}",
                                          word(scratch.path()), word(folder), filter)));
  };
  for (const std::string name : {"TC2", "tc2-ptm-rstk-t32", "trace_cov_a15"}) {
    INFO(name);
    const std::string folder = outside_recording("coresight/snapshots/" + name);
    Listener ours = listen(Session::open(folder));
    // The last instruction of a range runs at least as often as ranges end with it.
    std::map<std::uint64_t, int> theirs;
    std::size_t total = 0;
    for (const std::string& line :
         lister(folder, R"(sed -nE 's/.*:\[0x(\w+)\] num_i\((\w+)\) last_sz\((.)\).*/\1 \2 \3/p')")) {
      const auto words = split(line, ' ');
      ++theirs[std::stoull(words[0], nullptr, 16) - std::stoull(words[2])];
      total += std::stoull(words[1]);
    }
    REQUIRE(total > 0);
    for (const auto& [address, count] : theirs) CHECK(ours.runs[address] >= count);
    for (const auto& [address, count] : ours.runs) total -= count;
    CHECK(total == 0);
  }

  const std::string folder = outside_recording("coresight/snapshots/stm_only");
  std::string written;
  for (const std::string& line :
       lister(folder, R"(sed -nE 's/.*Ma:0x(\w+); Ch:0x(\w+)\) 0x(\w+); [^FT].*/\1 \2 \3/p')")) {
    const auto words = split(line, ' ');
    const auto number = [&](std::size_t index) { return std::stoull(words[index], nullptr, 16); };
    written += fmt::format("{:x}={:x} ", number(0) << 16 | number(1), number(2));
  }
  REQUIRE_FALSE(written.empty());
  CHECK(listen(Session::open(folder)).story == written);
}

}  // namespace
}  // namespace tracedec::test
