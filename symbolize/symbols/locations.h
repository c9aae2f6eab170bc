#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "symbolize/dwarf/inline_tree.h"
#include "symbolize/symbols/functions.h"

namespace tracedec {

/// The scopes and source lines of one image.
class Locations {
 public:
  Locations(ImageTables& tables, Functions& functions, NextIds& ids)
      : tables_(tables), functions_(functions), ids_(ids) {}

  const Location& at(std::uint64_t file_offset);
  std::vector<const Scope*> entered_at(std::uint64_t file_offset);

  /// How many bytes from here on lie in the same inlined copy, or in none. Knows nothing of a function's end.
  std::uint64_t rest_of_copy(std::uint64_t file_offset);

  /// The subprogram or inlined copy that describes one of this image's scopes, if any does.
  dwarf::Die die_of(const Scope& scope);

 private:
  struct Tree {
    explicit Tree(dwarf::Die subprogram) : inlined(subprogram), scopes(inlined.copies().size()) {}

    dwarf::InlineTree inlined;
    std::vector<const Scope*> scopes;                      // For each copy, once it is needed.
    std::multimap<std::uint64_t, std::uint32_t> by_entry;  // Once it is needed.
  };
  struct InlinedScope : Scope {
    dwarf::Die die;
  };
  struct Callee {
    std::string name;
    const Origin* origin = nullptr;
  };
  struct Hash {
    std::size_t operator()(const Location& location) const {
      return location.scope->id * 40503ULL + location.line;
    }
  };
  struct SamePlace {
    bool operator()(const Location& a, const Location& b) const {
      return a.scope == b.scope && a.line == b.line && a.file == b.file;
    }
  };

  Tree& tree_of(dwarf::Die subprogram);
  const Scope& own_scope(const Function& function);
  const Scope& innermost(const Scope& own, dwarf::Die subprogram, std::uint64_t address);
  const Scope& scope_of(const Scope& own, Tree& tree, std::optional<std::uint32_t> copy);
  const Scope& add_scope(const dwarf::InlineTree::Copy& copy, const Scope& parent);
  const Callee& callee_of(dwarf::Die copy);

  ImageTables& tables_;
  Functions& functions_;
  NextIds& ids_;
  std::unordered_map<const Function*, Scope> own_scopes_;
  std::deque<InlinedScope> inlined_scopes_;
  std::map<dwarf::Die, Tree> trees_;
  std::map<dwarf::Die, Callee> callees_;
  std::unordered_set<Location, Hash, SamePlace> locations_;
};

}  // namespace tracedec
