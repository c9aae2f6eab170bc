#include "symbolize/symbols/image_tables.h"

#include <algorithm>

namespace tracedec {

ImageTables::ImageTables(const Image& image, std::optional<NameList> listed, const SearchPaths& paths,
                         Warnings& warnings)
    : image_(image),
      listed_(std::move(listed)),
      warnings_(warnings),
      search_(image, paths, warnings),
      file_(image.found_at.empty() ? image.path : image.found_at, listed_ ? Bytes() : image.bytes, warnings),
      debug_file_(file_.has(".debug_info") ? nullptr : search_.debug_file(file_)),
      unwind_(file_, fullest_file()),
      plt_(read_plt(file_)),
      symbols_(read_symbols(), unwind_),
      has_debug_info_(fullest_file().has(".debug_info")) {}

std::vector<elf::Symbol> ImageTables::read_symbols() {
  if (listed_) return std::move(listed_->symbols);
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
