#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "symbolize/debug_search.h"
#include "symbolize/dwarf/reader.h"

namespace tracedec::dwarf {

/// The units of one file that lie in .dwo files or a .dwp package.
class SplitUnits {
 public:
  SplitUnits(const ObjectFile& file, const DebugSearch& search, Warnings& warnings)
      : file_(file), search_(search), warnings_(warnings) {}

  /// The unit that has the entries: `unit` itself unless it is a skeleton whose other half is found.
  Unit& complete(Unit& unit);

 private:
  ObjectFile* open(const std::string& place);
  Unit* find(ObjectFile& file, std::uint64_t id);
  Unit* read(const Sections& sections, const ObjectFile& file, std::uint64_t id);

  const ObjectFile& file_;
  const DebugSearch& search_;
  Warnings& warnings_;
  std::map<std::string, std::unique_ptr<ObjectFile>> files_;
  std::vector<std::unique_ptr<Reader>> readers_;
};

}  // namespace tracedec::dwarf
