#pragma once

#include <memory>

#include "symbolize/build_traits.h"
#include "symbolize/debug_search.h"
#include "symbolize/dwarf/debug_info.h"
#include "symbolize/name_list.h"
#include "symbolize/symbols/plt.h"
#include "symbolize/symbols/symbol_table.h"
#include "symbolize/symbols/unwind_table.h"

namespace tracedec {

/// All that an image and its debug files say about its code, in link-time addresses.
class ImageTables {
 public:
  ImageTables(const Image& image, std::optional<NameList> listed, const SearchPaths& paths,
              Warnings& warnings);

  const Image& image() const { return image_; }
  const elf::Layout& layout() const { return listed_ ? flat_layout_ : file_.layout(); }
  const UnwindTable& unwind() const { return unwind_; }
  const RangeMap<PltStub>& plt() const { return plt_; }
  SymbolTable& symbols() { return symbols_; }

  /// Opened on first use. Null if there is none.
  dwarf::DebugInfo* debug_info();

  dwarf::SourceLine line_at(std::uint64_t address);

  BuildTraits build_traits();

 private:
  ObjectFile& fullest_file() { return debug_file_ ? *debug_file_ : file_; }
  std::vector<elf::Symbol> read_symbols();

  const Image& image_;
  std::optional<NameList> listed_;
  elf::Layout flat_layout_{.segments = {{.size = no_address, .executable = true}}, .entry = no_address};
  Warnings& warnings_;
  DebugSearch search_;
  ObjectFile file_;
  std::unique_ptr<ObjectFile> debug_file_;
  UnwindTable unwind_;
  RangeMap<PltStub> plt_;
  SymbolTable symbols_;
  bool has_debug_info_;
  std::optional<dwarf::DebugInfo> debug_info_;
};

}  // namespace tracedec
