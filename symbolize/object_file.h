#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "symbolize/compression.h"
#include "symbolize/elf.h"
#include "symbolize/mapped_file.h"
#include "symbolize/range_map.h"
#include "symbolize/warnings.h"

namespace tracedec {

/// An image or a file of debug information, by sections. If it is no ELF file and no slice of a
/// Mach-O file, it has none.
class ObjectFile {
 public:
  /// Null if there is no regular file to read.
  static std::unique_ptr<ObjectFile> open(const std::string& path, Warnings& warnings);

  /// `bytes` is a part of the mapping.
  ObjectFile(std::string path, std::unique_ptr<MappedFile> mapping, Bytes bytes, Warnings& warnings);

  /// The bytes must outlive this.
  ObjectFile(std::string path, Bytes bytes, Warnings& warnings);

  const std::string& path() const { return path_; }
  Bytes bytes() const { return bytes_; }
  const elf::Layout& layout() const { return layout_; }
  const std::vector<elf::Section>& sections() const { return sections_; }

  /// By sections, since an executable segment often starts at 0 with the headers.
  RangeMap<bool> code() const;

  bool has(std::string_view name) const { return find(name) != nullptr; }

  /// Unpacked on first use. Empty if there is no such section, or it cannot be unpacked.
  Bytes contents(std::string_view name);
  Bytes contents(const elf::Section& section);

  /// The ELF file of symbols that a stripped one may hold (MiniDebugInfo), or nothing.
  Bytes mini_debug_info() { return contents(".gnu_debugdata"); }

  void warn_broken(const std::string& cause) const { warnings_.add(path_, Warnings::Kind::broken, cause); }

 private:
  const elf::Section* find(std::string_view name) const;

  std::string path_;
  std::unique_ptr<MappedFile> mapping_;
  Bytes bytes_;
  Warnings& warnings_;
  elf::Layout layout_;
  std::vector<elf::Section> sections_;
  std::map<const elf::Section*, Unpacked> unpacked_;
};

}  // namespace tracedec
