#include "scenario.h"

#include <cctype>
#include <functional>
#include <sstream>
#include <stdexcept>

#include <fmt/core.h>

#include "generator/pt_packets.h"
#include "support/filler.h"

namespace tracedec::test {
namespace {

using Labels = std::map<std::string, std::uint64_t, std::less<>>;

void append_hex(std::vector<std::uint8_t>& bytes, const std::string& digits) {
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoul(digits.substr(at, 2), nullptr, 16)));
  }
}

void append_a64(std::vector<std::uint8_t>& bytes, const std::string& mnemonic, std::uint64_t distance) {
  const std::map<std::string, std::uint64_t> words{{"NOP", 0xd503201f},
                                                   {"ISB", 0xd5033fdf},
                                                   {"WFI", 0xd503207f},
                                                   {"SVC", 0xd4000001},
                                                   {"RET", 0xd65f03c0},
                                                   {"BR", 0xd61f0000},
                                                   {"BLR", 0xd63f0000},
                                                   {"B", 0x14000000 | (distance >> 2 & 0x3ffffff)},
                                                   {"BL", 0x94000000 | (distance >> 2 & 0x3ffffff)},
                                                   {"BCC", 0x54000000 | (distance >> 2 & 0x7ffff) << 5}};
  for (int shift = 0; shift < 32; shift += 8)
    bytes.push_back(static_cast<std::uint8_t>(words.at(mnemonic) >> shift));
}

/// Writes down the flow in the notation of `Scenario`.
class Narrator final : public Stage {
 public:
  explicit Narrator(const Labels& labels) {
    for (const auto& [label, address] : labels) names_[address] = label;
  }

  bool consume(const Batch& batch) override {
    const auto* event = batch.events.data();
    for (std::size_t position = 0; position <= batch.blocks.size(); ++position) {
      for (; event != batch.events.data() + batch.events.size() && event->position == position; ++event)
        tell(batch, *event);
      if (position == batch.blocks.size()) break;
      std::uint64_t address = batch.address(batch.blocks[position]);
      for (const std::uint8_t length : batch.block(batch.blocks[position]).lengths) {
        say(name_of(address));
        address += length;
      }
    }
    return true;
  }

  const std::string& story() const { return story_; }

 private:
  std::string name_of(std::uint64_t address) const {
    const auto found = names_.find(address);
    return found != names_.end() ? found->second : fmt::format("{:#x}", address);
  }

  void say(const std::string& word) { story_ += (story_.empty() ? "" : " ") + word; }

  void tell(const Batch& batch, const Event& event) {
    switch (event.kind) {
      case EventKind::trace_on: say("[on]"); break;
      case EventKind::trace_off: say("[off]"); break;
      case EventKind::interrupt: say("[interrupt]"); break;
      case EventKind::transaction_begin: say("[begin]"); break;
      case EventKind::transaction_commit: say("[commit]"); break;
      case EventKind::transaction_abort: say("[abort]"); break;
      case EventKind::ptwrite:
        say(fmt::format("[{}={}]", event.ip != no_address ? name_of(event.ip) : "?", event.value));
        break;
      case EventKind::instrumentation: say(fmt::format("[{}:{}]", event.ip, event.value)); break;
      case EventKind::unwalked: say('?' + name_of(event.ip != no_address ? event.ip : event.value)); break;
      case EventKind::gap: say(fmt::format("[{}]", name(batch.gaps[event.value].cause))); break;
      case EventKind::frequency: say(fmt::format("[frequency {}]", event.value)); break;
      case EventKind::sleep_request: say(fmt::format("[mwait {:x}]", event.value)); break;
      case EventKind::sleep: say(fmt::format("[sleep {:x}]", event.value)); break;
      case EventKind::execution_stop: say("[stop]"); break;
      case EventKind::wake: say(fmt::format("[wake {:x}]", event.value)); break;
      default: break;
    }
  }

  std::map<std::uint64_t, std::string> names_;
  std::string story_;
};

}  // namespace

Scenario::Scenario(std::string_view code) {
  // The first pass finds the labels.
  assemble(code);
  assemble(code);
}

void Scenario::assemble(std::string_view code) {
  const std::map<std::string, std::string> opcodes{
      {"nop", "90"},          {"hlt", "f4"},         {"ret", "c3"},           {"syscall", "0f05"},
      {"sysret", "0f07"},     {"iret", "cf"},        {"ptwrite", "f30faee0"}, {"movcr3", "0f22d8"},
      {"vmresume", "0f01c3"}, {"eretu", "f30f01ca"}, {"jmp*", "ffe0"},        {"call*", "ffd0"},
      {"jcc", "0f84"},        {"jmp", "e9"},         {"call", "e8"}};
  const bool knows_labels = !code_.empty();
  code_.clear();
  std::istringstream statements{std::string(code)};
  for (std::string statement; std::getline(statements, statement, ';');) {
    std::istringstream words(statement);
    std::string label;
    std::string mnemonic;
    std::string operand;
    words >> label >> mnemonic >> operand;
    labels_[label.substr(0, label.size() - 1)] = origin + code_.size();
    if (std::isupper(mnemonic[0]) != 0) {
      append_a64(code_, mnemonic,
                 knows_labels && !operand.empty() ? address(operand) - (origin + code_.size()) : 0);
      continue;
    }
    append_hex(code_, mnemonic == "bytes" ? operand : opcodes.at(mnemonic));
    if (mnemonic == "bytes" || operand.empty()) continue;
    const std::uint64_t displacement = knows_labels ? address(operand) - (origin + code_.size() + 4) : 0;
    for (int shift = 0; shift < 32; shift += 8)
      code_.push_back(static_cast<std::uint8_t>(displacement >> shift));
  }
}

std::uint64_t Scenario::address(std::string_view label_or_number) const {
  const auto found = labels_.find(label_or_number);
  return found != labels_.end() ? found->second : std::stoull(std::string(label_or_number), nullptr, 0);
}

std::vector<std::uint8_t> Scenario::trace(std::string_view packets) const {
  generator::PtPackets out;
  std::string argument;
  const auto value = [&] { return address(argument); };
  const auto second_value = [&] { return address(argument.substr(argument.find(',') + 1)); };
  const std::map<std::string, std::function<void()>> writers{
      {"psb", [&] { (argument.empty() ? out.psb() : out.psb().mode_exec(64).fup(value())).psbend(); }},
      {"psb+", [&] { out.psb(); }},
      {"psbend", [&] { out.psbend(); }},
      {"pad", [&] { fill(out, argument.empty() ? 1 : value()); }},
      {"tnt", [&] { out.tnt(argument); }},
      {"tip", [&] { argument.empty() ? out.tip(0, generator::IpForm::suppressed) : out.tip(value()); }},
      {"pge", [&] { out.tip_pge(value()); }},
      {"pgd", [&] { argument.empty() ? out.tip_pgd() : out.tip_pgd(value()); }},
      {"fup", [&] { out.fup(value()); }},
      {"mode", [&] { out.mode_exec(static_cast<int>(value())); }},
      {"tsx", [&] { out.mode_tsx(argument == "begin", argument == "abort"); }},
      {"ptw", [&] { out.ptw(value(), 4); }},
      {"ptw+", [&] { out.ptw(value(), 8, true); }},
      {"pip", [&] { out.pip(0x5000); }},
      {"vmcs", [&] { out.vmcs(0x6000); }},
      {"ovf", [&] { out.ovf(); }},
      {"stop", [&] { out.trace_stop(); }},
      {"tsc", [&] { out.tsc(value()); }},
      {"tma", [&] { out.tma(value(), second_value()); }},
      {"mtc", [&] { out.mtc(value()); }},
      {"cyc", [&] { out.cyc(value()); }},
      {"cbr", [&] { out.cbr(static_cast<std::uint8_t>(value())); }},
      {"mnt", [&] { out.mnt(7); }},
      {"mwait", [&] { out.mwait(0x20, 1); }},
      {"pwre", [&] { out.pwre(6, 0); }},
      {"pwrx", [&] { out.pwrx(6, 6, 1); }},
      {"exstop", [&] { out.exstop(false); }},
      {"exstop+", [&] { out.exstop(true); }},
      {"raw", [&] {
         std::vector<std::uint8_t> bytes;
         append_hex(bytes, argument);
         for (const std::uint8_t byte : bytes) out.raw({byte});
       }}};

  std::istringstream words{std::string(packets)};
  for (std::string word; words >> word;) {
    const std::size_t open = word.find('(');
    argument = open == std::string::npos ? "" : word.substr(open + 1, word.size() - open - 2);
    writers.at(word.substr(0, open))();
  }
  const auto& bytes = out.bytes();
  return {bytes.begin(), bytes.end()};
}

std::string Scenario::flow_of(Session& session) {
  Narrator narrator(labels_);
  session.add_stage(narrator);
  ledger = session.run();
  const ByteCounts& bytes = ledger.bytes;
  if (bytes.decoded + bytes.padding + bytes.skipped + bytes.unselected != bytes.total)
    return "the books do not balance";
  return narrator.story();
}

std::string Scenario::flow(std::string_view packets, Engine engine) {
  const std::vector<std::uint8_t> bytes = trace(packets);
  auto session = Session::open_memory(bytes, {.images = {{.path = "code", .bytes = code_, .address = origin}},
                                              .raw_protocol = "pt",
                                              .registers = registers,
                                              .engine = engine});
  if (!session) throw std::runtime_error(session.error().message);
  return flow_of(*session);
}

std::string Scenario::agreed_flow(std::string_view packets) {
  const std::string reference = flow(packets, Engine::reference);
  std::string fast = flow(packets, Engine::verify);
  if (!ledger.verification.differences.empty()) return ledger.verification.differences.front();
  if (fast != reference) return fmt::format("fast: {}; reference: {}", fast, reference);
  return fast;
}

}  // namespace tracedec::test
