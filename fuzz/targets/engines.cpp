// The target that compares the fast engines with libipt and OpenCSD, and both with the truth.
//
// On bytes that no processor writes, engines may rightly differ. So an input is a program and the choices of
// a way through it, and the generator's encoders write the trace.

#include <algorithm>

#include <fmt/core.h>

#include "generator/etm_encoder.h"
#include "generator/pt_encoder.h"
#include "targets/target.h"
#include "tracedec/session.h"

namespace tracedec::fuzz {
namespace {

using Addresses = std::vector<std::uint64_t>;
using generator::put;
using Kind = generator::Branch;

/// Zeros once the input is used up.
struct Choices {
  std::string_view left;

  std::uint8_t next() {
    if (left.empty()) return 0;
    return static_cast<std::uint8_t>(std::exchange(left, left.substr(1)).front());
  }
};

struct Program {
  struct Instruction {
    Kind kind;
    std::size_t target;  ///< An index.
    std::uint64_t address;
    std::uint64_t end;
  };

  Program(Choices& choices, bool is_arm) {
    constexpr std::array kinds{Kind::none, Kind::none,       Kind::conditional,   Kind::conditional,
                               Kind::jump, Kind::call,       Kind::indirect_jump, Kind::indirect_call,
                               Kind::ret,  Kind::system_call};
    constexpr std::array<std::size_t, 9> x86_sizes{1, 6, 5, 5, 2, 2, 1, 0, 2};
    // Where an address packet needs more bits than the one before.
    constexpr auto places = std::to_array<std::uint64_t>({0x1000, 0x1ffe0, 0xffff'ffe0, 0x7ffe'ffff'ffc0});
    std::uint64_t address = places[choices.next() % places.size()];
    const std::size_t count = 2 + choices.next() % 32;
    for (std::size_t i = 0; i < count; ++i) {
      const Kind kind = i + 1 < count ? kinds[choices.next() % kinds.size()] : Kind::indirect_jump;
      const std::size_t size = is_arm ? 4 : x86_sizes[static_cast<std::size_t>(kind)];
      instructions.push_back({kind, choices.next() % count, address, address + size});
      address += size;
    }
    for (std::size_t i = 0; i < count; ++i) {
      // A loop that needs no trace has no truth that a decoder could find.
      Instruction& branch = instructions[i];
      if (generator::is_static(branch.kind) && branch.target <= i)
        branch.target = std::min(i + 1 + branch.target, count - 1);
      is_arm ? add_a64(branch) : add_x86(branch);
    }
  }

  void add_x86(const Instruction& instruction) {
    constexpr std::array<std::uint16_t, 9> opcodes{0x90, 0x850f, 0xe9, 0xe8, 0xe0ff, 0xd0ff, 0xc3, 0, 0x050f};
    const std::size_t size = instruction.end - instruction.address;
    put(code, opcodes[static_cast<std::size_t>(instruction.kind)], size > 4 ? size - 4 : size);
    if (size > 4) put(code, instructions[instruction.target].address - instruction.end, 4);
  }

  void add_a64(const Instruction& instruction) {
    const std::uint64_t words = (instructions[instruction.target].address - instruction.address) / 4;
    const auto encodings = std::to_array<std::uint64_t>(
        {0xd503201f, 0x54000000 | (words & 0x7ffff) << 5, 0x14000000 | (words & 0x3ffffff),
         0x94000000 | (words & 0x3ffffff), 0xd61f0000, 0xd63f0000, 0xd65f03c0, 0, 0xd4000001});
    put(code, encodings[static_cast<std::size_t>(instruction.kind)], 4);
  }

  std::vector<Instruction> instructions;
  generator::Bytes code;
};

struct Walk {
  template <typename Encoder>
  Walk(const Program& program, Choices& choices, Encoder encoder) {
    for (std::size_t at = 0; !choices.left.empty();) {
      const std::uint8_t choice = choices.next();
      if (choice == 0xff) encoder.interrupt();
      if (choice == 0xfe) encoder.sync();
      if (choice == 0xfd) encoder.elapse(std::uint64_t{choices.next()} * 16);
      if (choice == 0xfc && !truth.empty()) {
        encoder.overflow();
        has_overflow = true;
      }
      if (choice >= 0xfc) continue;
      const auto& [kind, target, address, end] = program.instructions[at];
      at = successor(program, at, choice);
      encoder.execute({address, end, kind, program.instructions[at].address});
      truth.push_back(address);
      if (choice % 4 == 0) encoder.recover();
    }
    encoder.recover();
    encoder.interrupt();
    trace = encoder.take();
  }

  std::size_t successor(const Program& program, std::size_t at, std::uint8_t choice) {
    const Program::Instruction& branch = program.instructions[at];
    if (branch.kind == Kind::call || branch.kind == Kind::indirect_call) stack.push_back(at + 1);
    switch (branch.kind) {
      case Kind::none:
      case Kind::system_call: return at + 1;
      case Kind::conditional: return choice % 2 == 0 ? at + 1 : branch.target;
      case Kind::jump:
      case Kind::call: return branch.target;
      default: break;
    }
    if (branch.kind != Kind::ret || stack.empty() || choice >= 0xe0)
      return choice % program.instructions.size();
    const std::size_t caller = stack.back();
    stack.pop_back();
    return caller;
  }

  std::vector<std::size_t> stack;
  Addresses truth;
  bool has_overflow = false;
  generator::Bytes trace;
};

struct Listener final : Stage {
  bool consume(const Batch& batch) override {
    for (const BlockId id : batch.blocks) {
      std::uint64_t address = batch.address(id);
      for (const std::uint8_t length : batch.block(id).lengths)
        addresses.push_back(std::exchange(address, address + length));
    }
    return true;
  }

  Addresses addresses;
};

/// An overflow loses some flow, but must invent none.
bool is_part_of(const Addresses& found, const Addresses& truth) {
  auto next = found.begin();
  for (const std::uint64_t address : truth) next += next != found.end() && *next == address ? 1 : 0;
  return next == found.end();
}

void check(const Program& program, const Walk& walk, Options options) {
  if (walk.truth.empty() || walk.trace.empty()) return;
  options.images = {{.path = "code", .bytes = program.code, .address = program.instructions[0].address}};
  options.engine = Engine::verify;
  options.threads = 1;
  auto session = Session::open_memory(walk.trace, std::move(options));
  if (!session) fail(session.error().message);
  Listener listener;
  session->add_stage(listener);
  const Ledger ledger = session->run();
  check_books(ledger);
  if (ledger.verification.difference_count > 0) fail(ledger.verification.differences.at(0));
  for (const Gap& gap : ledger.gaps) {
    if (gap.cause != GapCause::overflow) fail("sound trace has a gap: " + gap.detail);
  }
  if (walk.has_overflow ? !is_part_of(listener.addresses, walk.truth) : listener.addresses != walk.truth)
    fail(fmt::format("the {} instructions are not true to the {} that ran", listener.addresses.size(),
                     walk.truth.size()));
}

class EnginesTarget final : public Target {
  void test(std::string_view input) override {
    Choices choices{input};
    const std::uint8_t settings = choices.next();
    const auto has = [&](unsigned bit) { return (settings >> bit & 1) != 0; };
    const Program program(choices, has(0));
    if (has(0)) {
      const generator::EtmEncoder encoder(
          {.return_stack = has(1), .cycle_counts = has(2), .timestamps = has(3), .seed = settings / 16U});
      const std::uint64_t config = 1 | (has(1) ? 0x1000 : 0) | (has(2) ? 0x10 : 0) | (has(3) ? 0x800 : 0);
      check(program, {program, choices, encoder},
            {.raw_protocol = "etm4", .registers = {{"TRCCONFIGR", config}}});
    } else {
      const generator::PtEncoder encoder({.return_compression = !has(1),
                                          .mtc = has(2),
                                          .cyc = has(3),
                                          .long_tnt = has(4),
                                          .deferred_tips = has(5)});
      check(program, {program, choices, encoder},
            {.raw_protocol = "pt", .registers = {{"noretcomp", has(1)}, {"cyc", has(3)}}});
    }
  }
};

}  // namespace

std::unique_ptr<Target> make_engines_target(std::string_view name) {
  return name == "engines" ? std::make_unique<EnginesTarget>() : nullptr;
}

}  // namespace tracedec::fuzz
