#include "symbolize/kernel/kallsyms.h"

#include <algorithm>

#include "core/files.h"
#include "tracedec/flow.h"

namespace tracedec::kernel {
namespace {

/// As kallsyms has it: `[snd_hda]` for /lib/modules/snd-hda.ko.xz.
std::string module_name(std::string_view path) {
  if (path.starts_with('[')) return std::string(path);
  path = file_name(path);
  std::string name = '[' + std::string(path.substr(0, path.find(".ko"))) + ']';
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace

std::optional<Kallsyms::Entry> Kallsyms::entry_in(WordReader& line) {
  const auto address = line.hex();
  const std::string_view type = line.word();
  const std::string_view name = line.word();
  // Names with a dollar sign mark code and data on Arm.
  if (!address || type.size() != 1 || name.empty() || name.starts_with('$')) return std::nullopt;
  return Entry{*address, type[0], name, line.word()};
}

std::string_view Kallsyms::fault_of(Bytes text) {
  bool has_symbols = false;
  for (WordReader reader(text); reader.next_line();) {
    const auto entry = entry_in(reader);
    if (entry && entry->address != 0) return {};
    has_symbols = has_symbols || entry;
  }
  return has_symbols ? "has only zeros for addresses, as kernel.kptr_restrict hides them"
                     : "has no line of the form ADDRESS TYPE NAME";
}

Kallsyms::Kallsyms(Bytes text, const Anchor& anchor) {
  for (WordReader reader(text); reader.next_line();) {
    if (const auto entry = entry_in(reader); entry && entry->address != 0) entries_.push_back(*entry);
  }
  const std::uint64_t slide =
      anchor.address != 0 ? anchor.address - address_of(anchor.name).value_or(anchor.address) : 0;
  has_moved_ = slide != 0;
  if (has_moved_) std::erase_if(entries_, [](const Entry& entry) { return !entry.module.empty(); });
  for (Entry& entry : entries_) entry.address += slide;
  std::ranges::stable_sort(entries_, {}, &Entry::address);
}

std::optional<std::uint64_t> Kallsyms::address_of(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  return found != entries_.end() ? std::optional(found->address) : std::nullopt;
}

NameList Kallsyms::functions(std::uint64_t start, std::uint64_t end, std::string_view module_path) const {
  // Only the next symbol tells where one ends, and after a module's last it may be far away.
  constexpr std::uint64_t page_size = 4096;
  const std::string module = module_path.empty() ? "" : module_name(module_path);
  NameList list;
  auto entry = std::ranges::lower_bound(entries_, start, {}, &Entry::address);
  for (auto next = entry; entry != entries_.end() && entry->address < end; ++entry) {
    while (next != entries_.end() && next->address <= entry->address) ++next;
    const bool is_code = std::string_view("tTwW").find(entry->type) != std::string_view::npos;
    if (!is_code || entry->name == "_etext" || (!module.empty() && entry->module != module)) continue;
    std::uint64_t size = next != entries_.end() ? next->address - entry->address : no_address;
    if (next == entries_.end() || next->module != entry->module)
      size = std::min(size, 2 * page_size - entry->address % page_size);
    list.symbols.push_back(
        {.address = entry->address,
         .size = std::min(size, end - entry->address),
         .name = entry->name,
         .binding = entry->type == 'T' ? elf::Symbol::Binding::global : elf::Symbol::Binding::local});
  }
  return list;
}

}  // namespace tracedec::kernel
