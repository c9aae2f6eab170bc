#include "symbolize/symbols/image_tables.h"

namespace tracedec {

ImageTables::ImageTables(const Image& image, const SearchPaths& paths, Warnings& warnings)
    : image_(image),
      warnings_(warnings),
      search_(image, paths, warnings),
      file_(image.found_at.empty() ? image.path : image.found_at, image.bytes, warnings),
      debug_file_(file_.has(".debug_info") ? nullptr : search_.debug_file(file_)),
      unwind_(file_, fullest_file()),
      plt_(read_plt(file_)),
      symbols_(read_symbols(), unwind_),
      has_debug_info_(fullest_file().has(".debug_info")) {}

std::vector<elf::Symbol> ImageTables::read_symbols() {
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

}  // namespace tracedec
