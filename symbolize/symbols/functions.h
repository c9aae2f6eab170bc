#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>

#include "core/scope.h"
#include "symbolize/symbols/image_tables.h"

namespace tracedec {

/// How many objects of each kind there are, over all images.
struct NextIds {
  std::uint32_t origin = 0;
  std::uint32_t function = 0;
  std::uint32_t scope = 0;
  std::uint32_t location = 0;
};

/// Divides one image's code into functions. Each is made from its entry address alone, so it is the same
/// whichever of its addresses is asked for first.
class Functions {
 public:
  struct Found {
    const Function& function;
    dwarf::Die subprogram{};  ///< The one that covers the place, if any does.
  };

  Functions(ImageTables& tables, NextIds& ids) : tables_(tables), ids_(ids) {}

  Found at(std::uint64_t file_offset);

  const Origin& origin(const std::string& identity);

 private:
  const dwarf::Subprogram* subprogram_at(std::uint64_t address);
  dwarf::Die subprogram_entered_at(std::uint64_t entry);
  std::uint64_t owner_entry(std::uint64_t entry);
  std::string identity_of(const elf::Symbol& symbol);

  const Function& owner_of(std::uint64_t entry);
  const Function& named(std::uint64_t entry);
  const Function& stub(const PltStub& stub);
  const Function& unnamed(std::uint64_t entry);
  const Function& out_of_range(const elf::Segment* segment, std::uint64_t address);
  Function::Neighbour neighbour_before(std::uint64_t address);
  std::string name_of(const PltStub& stub);
  std::string name_by_address(std::uint64_t entry) const;
  Function blank(Coverage coverage, std::optional<std::uint64_t> entry, std::string identity = {});

  ImageTables& tables_;
  NextIds& ids_;
  std::unordered_map<std::string, Origin> origins_;
  std::pair<std::uint64_t, const Function*> last_owner_;
  // By entry address.
  std::unordered_map<std::uint64_t, Function> named_;
  std::unordered_map<std::uint64_t, Function> stubs_;
  std::unordered_map<std::uint64_t, Function> unnamed_;
  // By the address where the stretch starts.
  std::map<std::pair<const elf::Segment*, std::uint64_t>, Function> out_of_range_;
};

}  // namespace tracedec
