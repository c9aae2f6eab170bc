#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tracedec/session.h"

namespace tracedec::test {

/// A few instructions and a trace of them, both as text:
///
///     Scenario scenario("a: nop; b: jcc d; c: hlt; d: syscall");
///     CHECK(scenario.flow("psb(a) tnt(t) pgd") == "a b d [off]");
///
/// Code: `nop hlt ret syscall sysret iret ptwrite movcr3 vmresume eretu`, `jmp*` and `call*` (indirect),
/// `jcc`, `jmp` and `call` with a target, and `bytes` with hex digits. A target or any other address is a
/// label or a number.
///
/// A64 code is in upper case: `NOP ISB WFI SVC RET BR BLR`, and `B`, `BL` and `BCC` with a target. Its trace
/// is given to a session for `flow_of`.
///
/// Packets: `psb(ip)` and `psb` are whole headers, `psb+` only the first packet; `tnt(tnt)`, `tip(ip)`,
/// `pge(ip)`, `pgd`, `pgd(ip)`, `fup(ip)`, `mode(32)`, `tsx(begin|commit|abort)`, `ptw(n)`, `ptw+(n)` with a
/// FUP to follow, `raw(hex)`, and the others by their names.
///
/// Flow: each instruction's label, and events in brackets. Addresses seen within gaps are `?label`.
class Scenario {
 public:
  static constexpr std::uint64_t origin = 0x1000;

  explicit Scenario(std::string_view code);

  std::uint64_t address(std::string_view label_or_number) const;
  std::vector<std::uint8_t> trace(std::string_view packets) const;
  const std::vector<std::uint8_t>& code() const { return code_; }

  /// On the fast engine.
  std::string flow(std::string_view packets) { return flow(packets, Engine::automatic); }
  std::string flow(std::string_view packets, Engine engine);

  /// The flow if both engines give the same and `verify` agrees; else text that says how they differ.
  std::string agreed_flow(std::string_view packets);

  /// The flow of a recording that maps the code itself.
  std::string flow_of(Session& session);

  std::map<std::string, std::uint64_t> registers;
  Ledger ledger;  ///< Of the last run.

 private:
  void assemble(std::string_view code);

  std::vector<std::uint8_t> code_;
  std::map<std::string, std::uint64_t, std::less<>> labels_;
};

}  // namespace tracedec::test
