#include "formats/apple/elements.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "formats/apple/uuid.h"

namespace tracedec::apple {
namespace {

using Kind = Cell::Kind;
using Shape = Values::Shape;

struct NamedTag {
  std::string_view name;
  Tag tag = Tag::plain;
};

constexpr std::uint8_t slot_of(std::string_view name) {
  return static_cast<std::uint8_t>(name.size() * 29 + std::size_t{7} * name.front() + name.back());
}

constexpr auto tags_by_slot = [] {
  std::array<NamedTag, 256> slots{};
  for (const NamedTag& named : std::to_array<NamedTag>({
           {"sentinel", Tag::sentinel},
           {"pmc-event", Tag::pmc_event},
           {"pmc-events", Tag::pmc_events},
           {"text-address", Tag::text_address},
           {"text-addresses", Tag::text_addresses},
           {"path", Tag::text},
           {"string", Tag::text},
           {"time-sample-kind", Tag::sample_kind},
           {"process", Tag::process},
           {"thread", Tag::thread},
           {"uuid", Tag::uuid},
           {"text-location", Tag::location},
           {"binary", Tag::binary},
           {"source", Tag::source},
           {"frame", Tag::frame},
           {"backtrace", Tag::backtrace},
           {"tagged-backtrace", Tag::backtrace},
           {"text-backtrace", Tag::backtrace},
           {"kperf-bt", Tag::raw_backtrace},
           {"row", Tag::row},
           {"mnemonic", Tag::mnemonic},
           {"schema", Tag::schema},
           {"node", Tag::node},
       })) {
    std::uint8_t slot = slot_of(named.name);
    while (!slots[slot].name.empty()) ++slot;
    slots[slot] = named;
  }
  return slots;
}();

std::optional<std::uint64_t> hex_in(std::string_view text) {
  if (text.size() <= 2 || !is_address(text)) return std::nullopt;
  std::uint64_t number = 0;
  std::from_chars(text.data() + 2, text.data() + text.size(), number, 16);
  return number;
}

/// False at a word that is no number.
template <typename Visit>
bool for_each_number(std::string_view text, const Visit& visit) {
  constexpr std::string_view spaces = " \t\r\n";
  for (std::size_t from = 0; (from = text.find_first_not_of(spaces, from)) != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(spaces, from);
    const auto number = number_in(text.substr(from, end - from));
    if (!number) return false;
    visit(*number);
    from = end;
  }
  return true;
}

const Cell* first_of(Kind kind, std::span<const Cell> cells) {
  const auto found = std::ranges::find(cells, kind, &Cell::kind);
  return found != cells.end() ? &*found : nullptr;
}

std::uint64_t value_of(Kind kind, std::span<const Cell> cells) {
  const Cell* cell = first_of(kind, cells);
  return cell != nullptr ? cell->value : 0;
}

std::uint32_t index_of(Kind kind, std::span<const Cell> cells) {
  return static_cast<std::uint32_t>(value_of(kind, cells));
}

/// From `NAME  0x1f (PROCESS, pid: 7)` or `NAME (0x1f) (PROCESS, pid: 7)`.
std::string_view thread_name(std::string_view label, std::uint64_t tid) {
  const std::size_t at = label.find(fmt::format("{:#x}", tid));
  if (at == std::string_view::npos) return label;
  const std::string_view name = label.substr(0, at);
  if (const std::size_t last = name.find_last_not_of(" ("); last != std::string_view::npos)
    return name.substr(0, last + 1);
  const std::size_t open = label.find('(', at);
  return open == std::string_view::npos ? "" : label.substr(open + 1, label.rfind(", pid") - open - 1);
}

std::uint32_t add_name(std::string_view name, Values& values) {
  return is_address(name) ? 0 : values.texts.add(name);
}

std::uint32_t add_binary(const xml::Attributes& attributes, Values& values) {
  const std::string_view path = attributes["path"];
  const auto load_address = hex_in(attributes["load-addr"]);
  return values.binaries.add({load_address.value_or(0),
                              values.texts.add(path.empty() ? attributes["name"] : path),
                              values.texts.add(plain_uuid(attributes["UUID"])),
                              values.texts.add(attributes["arch"]), load_address ? 1U : 0U});
}

Cell thread_of(const Element& element, std::span<const Cell> children, Values& values) {
  const Cell* tid = first_of(Kind::number, children);
  if (tid == nullptr) return {0, Kind::other};
  const Cell* process = first_of(Kind::process, children);
  const std::uint32_t name = values.texts.add(thread_name(values.texts[element.name], tid->value));
  return {values.threads.add(
              {tid->value, process != nullptr ? static_cast<std::int32_t>(process->value) : -1, name}),
          Kind::thread};
}

Cell uuid_of(std::span<const Cell> halves, Values& values) {
  if (halves.size() != 2 || (halves[0].value | halves[1].value) == 0) return {0, Kind::text};
  return {values.texts.add(fmt::format("{:016x}{:016x}", halves[0].value, halves[1].value)), Kind::text};
}

Cell counts_of(std::string_view text, Values& values) {
  const std::uint64_t list = values.counts.size();
  values.counts.push_back(0);
  const bool is_read = for_each_number(text, [&](std::uint64_t count) { values.counts.push_back(count); });
  values.counts[list] = values.counts.size() - list - 1;
  return {list, is_read ? Kind::counts : Kind::other};
}

/// Adds a list of frames to the values.
class ListWriter {
 public:
  ListWriter(Values& values, Shape shape) : values_(values), list_(values.lists.size()) {
    values.lists.push_back(0);
    values.lists.push_back(static_cast<std::uint32_t>(shape));
  }

  void add(std::uint32_t frame) { values_.lists.push_back(frame); }
  void add_address(std::uint64_t address) {
    if (address != 0) add(values_.frames.add({address}));
  }
  void add_list(std::uint64_t list, std::uint32_t from = 0) {
    for (std::uint32_t i = from; i < values_.length_of(list); ++i) add(values_.frames_of(list)[i]);
  }

  Cell finish(Kind kind) {
    values_.lists[list_] = static_cast<std::uint32_t>(values_.lists.size() - list_ - 2);
    return {list_, kind};
  }

 private:
  Values& values_;
  std::uint64_t list_;
};

Cell addresses_of(std::string_view text, Values& values) {
  ListWriter list(values, Shape::fragment);
  const bool is_read = for_each_number(text, [&](std::uint64_t address) { list.add_address(address); });
  return list.finish(is_read ? Kind::addresses : Kind::undefined);
}

Cell backtrace_of(const Element& element, std::span<const Cell> children, Values& values) {
  if (!children.empty() && children.front().is(Kind::stack)) return children.front();
  const bool has_addresses = first_of(Kind::addresses, children) != nullptr;
  ListWriter list(values, has_addresses ? Shape::addresses : Shape::frames);
  for (const Cell& child : children) {
    if (child.is(Kind::frame)) list.add(child.index());
    if (child.is(Kind::addresses)) list.add_list(child.value);
  }
  const Cell stack = list.finish(Kind::stack);
  if (has_addresses && values.length_of(stack.value) > 0) {
    std::uint32_t& leaf = values.lists[stack.value + 2];
    leaf = values.frames.add({values.frames[leaf].address, element.name});
  }
  return stack;
}

Cell raw_backtrace_of(std::span<const Cell> children, Values& values) {
  const std::uint64_t pc = value_of(Kind::address, children);
  const std::uint64_t callers = value_of(Kind::addresses, children);
  const bool repeats_pc =
      values.length_of(callers) > 0 && values.frames[*values.frames_of(callers)].address == pc;
  ListWriter list(values, Shape::raw);
  list.add_address(pc);
  list.add_list(callers, repeats_pc ? 1 : 0);
  return list.finish(Kind::stack);
}

Cell number_of(std::string_view text, Kind kind) {
  const auto number = number_in(text);
  return {number.value_or(0), number ? kind : Kind::other};
}

}  // namespace

Tag tag_of(std::string_view name) {
  std::uint8_t slot = slot_of(name);
  while (!tags_by_slot[slot].name.empty() && tags_by_slot[slot].name != name) ++slot;
  return tags_by_slot[slot].tag;
}

Element begin_element(Tag tag, const xml::Attributes& attributes, Values& values) {
  switch (tag) {
    case Tag::sample_kind:
    case Tag::thread:
    case Tag::location: return {tag, values.texts.add(attributes["fmt"])};
    case Tag::binary: return {tag, 0, add_binary(attributes, values)};
    case Tag::source: return {tag, 0, number_in(attributes["line"]).value_or(0)};
    case Tag::frame:
      return {tag, add_name(attributes["name"], values), hex_in(attributes["addr"]).value_or(0)};
    case Tag::backtrace: {
      const std::string_view label = attributes["fmt"];
      return {tag, add_name(label.substr(0, label.find(" \u2190")), values)};
    }
    default: return {tag};
  }
}

Cell end_element(const Element& element, std::string_view text, std::span<const Cell> children,
                 Values& values) {
  if (first_of(Kind::undefined, children) != nullptr) return {0, Kind::undefined};
  switch (element.tag) {
    case Tag::sentinel: return {};
    case Tag::pmc_event: return number_of(text, Kind::event_count);
    case Tag::pmc_events: return counts_of(text, values);
    case Tag::text_address: return number_of(text, Kind::address);
    case Tag::text_addresses: return addresses_of(text, values);
    case Tag::text: return {values.texts.add(text), Kind::text};
    case Tag::sample_kind: return {element.name, Kind::text};
    case Tag::process:
      return {value_of(Kind::number, children),
              first_of(Kind::number, children) != nullptr ? Kind::process : Kind::other};
    case Tag::thread: return thread_of(element, children, values);
    case Tag::uuid: return uuid_of(children, values);
    case Tag::location:
      return {values.locations.add(
                  {value_of(Kind::number, children), index_of(Kind::text, children), element.name}),
              Kind::location};
    case Tag::binary: return {element.number, Kind::binary};
    case Tag::source: return {element.number << 32 | index_of(Kind::text, children), Kind::source};
    case Tag::frame: {
      const std::uint64_t source = value_of(Kind::source, children);
      return {
          values.frames.add({element.number, element.name, index_of(Kind::binary, children),
                             static_cast<std::uint32_t>(source), static_cast<std::uint32_t>(source >> 32)}),
          Kind::frame};
    }
    case Tag::backtrace: return backtrace_of(element, children, values);
    case Tag::raw_backtrace: return raw_backtrace_of(children, values);
    default: return number_of(text, Kind::number);
  }
}

}  // namespace tracedec::apple
