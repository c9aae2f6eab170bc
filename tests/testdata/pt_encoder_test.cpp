// Decoders accept many encodings of one flow. These tests pin those that hardware chooses.

#include "generator/pt_encoder.h"

#include <doctest/doctest.h>

namespace tracedec::test {

namespace {

using namespace generator;

/// An encoder that is already in user mode, and the packets that are expected of it from there on.
struct Running {
  explicit Running(const PtOptions& options = {}) : encoder(options) {
    branch(Branch::jump, ip);
    encoder.take();
    expected.tip(ip).take();
  }

  /// One branch of five bytes.
  void branch(Branch kind, std::uint64_t target) {
    encoder.execute({ip, ip + 5, kind, target});
    ip = target;
  }

  bool wrote(const PtPackets& packets) { return encoder.take() == packets.bytes(); }

  std::uint64_t ip = 0x1000;
  PtEncoder encoder;
  PtPackets expected;
};

TEST_CASE("the return stack holds the newest 64 calls") {
  Running cpu({.long_tnt = true});
  for (int depth = 0; depth < 65; ++depth) cpu.branch(Branch::call, 0x2000);
  for (int depth = 0; depth < 64; ++depth) cpu.branch(Branch::ret, 0x2005);
  cpu.branch(Branch::ret, 0x1005);
  CHECK(cpu.wrote(cpu.expected.tnt(std::string(47, 't')).tnt(std::string(17, 't')).tip(0x1005)));
}

TEST_CASE("a call of the next instruction is not pushed") {
  Running cpu;
  cpu.branch(Branch::call, 0x2000);
  cpu.branch(Branch::call, 0x2005);
  cpu.branch(Branch::ret, 0x1005);
  CHECK(cpu.wrote(cpu.expected.tnt("t")));
}

TEST_CASE("a return that does not match empties the stack") {
  Running cpu;
  cpu.branch(Branch::call, 0x2000);
  cpu.branch(Branch::ret, 0x3000);
  cpu.branch(Branch::ret, 0x1005);
  CHECK(cpu.wrote(cpu.expected.tip(0x3000).tip(0x1005)));
}

TEST_CASE("an overflow empties the stack") {
  Running cpu;
  cpu.branch(Branch::call, 0x2000);
  cpu.encoder.overflow();
  cpu.branch(Branch::conditional, 0x2100);
  cpu.encoder.recover();
  cpu.branch(Branch::ret, 0x1005);
  CHECK(cpu.wrote(cpu.expected.ovf().fup(0x2100).tip(0x1005)));
}

TEST_CASE("a sync point empties the stack") {
  Running cpu({.mtc = false});
  cpu.branch(Branch::call, 0x2000);
  cpu.encoder.sync();
  cpu.branch(Branch::ret, 0x1005);
  cpu.expected.psb().tsc(clock::first_tick).cbr(clock::bus_ratio).mode_tsx(false).mode_exec(64);
  CHECK(cpu.wrote(cpu.expected.fup(0x2000).psbend().tip(0x1005)));
}

TEST_CASE("the TIP of an indirect jump can be deferred, that of a return cannot") {
  Running cpu({.deferred_tips = true});
  cpu.branch(Branch::conditional, 0x2000);
  cpu.branch(Branch::indirect_jump, 0x3000);
  cpu.branch(Branch::conditional, 0x3005);
  cpu.branch(Branch::ret, 0x4000);
  cpu.branch(Branch::conditional, 0x5000);
  CHECK(cpu.wrote(cpu.expected.tnt("tn").tip(0x3000).tip(0x4000).tnt("t")));
}

TEST_CASE("a far branch announces a change of mode") {
  Running cpu;
  cpu.encoder.set_mode(32);
  cpu.branch(Branch::far, 0x2000);
  cpu.branch(Branch::far, 0x3000);
  CHECK(cpu.wrote(cpu.expected.mode_exec(32).tip(0x2000).tip(0x3000)));
}

}  // namespace

}  // namespace tracedec::test
