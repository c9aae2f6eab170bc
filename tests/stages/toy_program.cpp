#include "toy_program.h"

#include <algorithm>
#include <map>

#include "support/shell.h"

namespace tracedec::test {

ToyProgram::ToyProgram(std::string_view functions) {
  for (const std::string& text : split(functions, ' ')) {
    const std::vector<std::string> name_and_code = split(text, ':');
    const auto id = static_cast<std::uint32_t>(functions_.size());
    const Origin& origin = origins_.emplace_back(Origin{id});
    const Function& function =
        functions_.emplace_back(Function{.id = id,
                                         .origin = &origin,
                                         .name = name_and_code[0],
                                         .entry = code_.size(),
                                         .starts_process = name_and_code[0] == "_start"});
    const Scope& scope = scopes_.emplace_back(Scope{id, &origin, &function, function.name});
    std::uint32_t line = 0;
    for (const char instruction : name_and_code[1]) {
      locations_.push_back({static_cast<std::uint32_t>(locations_.size()), &scope, "toy", line++});
      code_.insert(code_.end(), {static_cast<std::uint8_t>(instruction), 0});
    }
  }
  image_.bytes = code_;
  space_.map({0, code_.size(), 0, 0});
}

std::optional<Instruction> ToyProgram::instruction(Isa /*isa*/, Bytes bytes) const {
  const std::size_t branch = std::string_view("nbjcrsi").find(static_cast<char>(bytes[0]));
  if (branch == std::string_view::npos) return std::nullopt;
  return Instruction{.length = 2, .branch = static_cast<Branch>(branch), .direct = bytes[0] == 'b'};
}

std::uint64_t ToyProgram::address_of(std::string_view place) const {
  const std::vector<std::string> parts = split(place, '+');
  const std::uint64_t entry = std::ranges::find(functions_, parts[0], &Function::name)->entry;
  return entry + (parts.size() > 1 ? 2 * std::stoul(parts[1]) : 0);
}

void ToyProgram::run(std::string_view flow, Stage& stage) {
  const std::map<std::string, std::pair<EventKind, std::uint64_t>> event_names{
      {"off", {EventKind::trace_off, 0}},
      {"on", {EventKind::trace_on, 0}},
      {"irq", {EventKind::interrupt, 0}},
      {"missing", {EventKind::gap, 0}},
      {"overflow", {EventKind::gap, 1}}};
  const std::vector<Gap> gaps{{GapCause::missing_image}, {GapCause::overflow}};
  for (const std::string& batch : split(flow, '|')) {
    std::vector<BlockId> blocks;
    std::vector<Event> events;
    for (const std::string& item : split(batch, ' ')) {
      if (item.empty()) continue;
      const std::vector<std::string> parts = split(item, contains(item, "@") ? '@' : '/');
      if (const auto event = event_names.find(parts[0]); event != event_names.end()) {
        events.push_back({event->second.first, static_cast<std::uint32_t>(blocks.size()),
                          parts.size() > 1 ? address_of(parts[1]) : no_address, event->second.second});
        continue;
      }
      const BlockId whole = table.block_at(0, address_of(parts[0]), Isa::x86_64).value();
      blocks.push_back(parts.size() > 1 ? table.prefix(whole, std::stoul(parts[1])) : whole);
    }
    stage.consume({.blocks = blocks, .events = events, .gaps = gaps, .space = &space_, .table = &table});
  }
  stage.finish();
}

}  // namespace tracedec::test
