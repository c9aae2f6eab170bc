#include "symbolize/symbols/image_tables.h"

#include <algorithm>

#include "symbolize/macho.h"

namespace tracedec {
namespace {

RangeMap<PltStub> stubs_of(const ObjectFile& file) {
  if (!macho::is_slice(file.bytes())) return read_plt(file);
  std::vector<RangeMap<PltStub>::Entry> layers;
  for (const elf::Symbol& stub : macho::read_stubs(file.bytes()))
    layers.push_back({stub.address, stub.address + stub.size, {stub.address, stub.name}});
  return RangeMap<PltStub>(layers);
}

}  // namespace

ImageTables::ImageTables(const Image& image, std::optional<NameList> listed, const SearchPaths& paths,
                         Warnings& warnings)
    : image_(image),
      listed_(std::move(listed)),
      warnings_(warnings),
      search_(image, paths, warnings),
      file_(image.found_at.empty() ? image.path : image.found_at, listed_ ? Bytes() : image.bytes, warnings),
      debug_file_(file_.has(".debug_info") ? nullptr : search_.debug_file(file_)),
      unwind_(file_, fullest_file()),
      plt_(stubs_of(file_)),
      symbols_(read_symbols(), unwind_),
      has_debug_info_(fullest_file().has(".debug_info")) {
  if (listed_ && listed_->trouble)
    warnings.add(listed_->trouble->file, Warnings::Kind::no_names, listed_->trouble->message);
}

std::vector<elf::Symbol> ImageTables::read_symbols() {
  if (listed_) return std::move(listed_->symbols);
  if (macho::is_slice(file_.bytes()))
    return macho::read_symbols(file_.bytes(), debug_file_ ? debug_file_->bytes() : Bytes());
  std::vector<elf::Symbol> symbols;
  elf::read_symbols(file_.bytes(), symbols);
  if (!fullest_file().has(".symtab")) elf::read_symbols(file_.mini_debug_info(), symbols);
  if (debug_file_) elf::read_symbols(debug_file_->bytes(), symbols);
  return symbols;
}

dwarf::DebugInfo* ImageTables::debug_info() {
  if (!has_debug_info_) return nullptr;
  if (!debug_info_) debug_info_.emplace(fullest_file(), search_, warnings_);
  return &*debug_info_;
}

BuildTraits ImageTables::build_traits() {
  return {
      .has_symbol_table = file_.has(".symtab"),
      .has_code_relocations = file_.has(".rela.text") || file_.has(".rel.text") || file_.has(".crel.text"),
      .dwarf_version = debug_info() != nullptr ? debug_info()->version() : 0,
      .debug_file = debug_file_ && has_debug_info_ ? debug_file_->path() : std::string()};
}

dwarf::SourceLine ImageTables::line_at(std::uint64_t address) {
  if (!listed_) return debug_info() != nullptr ? debug_info()->line_at(address) : dwarf::SourceLine{};
  const auto next = std::ranges::upper_bound(listed_->lines, address, {}, &NameList::Line::address);
  return next != listed_->lines.begin() ? dwarf::SourceLine{next[-1].file, next[-1].line}
                                        : dwarf::SourceLine{};
}

}  // namespace tracedec
