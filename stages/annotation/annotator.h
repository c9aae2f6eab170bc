#pragma once

#include <map>
#include <string>

#include "core/annotation.h"
#include "core/code.h"
#include "core/counts.h"
#include "core/symbols.h"
#include "stages/function_name.h"

namespace tracedec {

/// Gathers what ran in the real functions and inlined copies that have a name, and adds the rest of their
/// code.
class Annotator {
 public:
  struct Place {
    ImageId image = 0;
    std::uint64_t offset = 0;
    std::optional<Isa> isa{};
    const Location* given = nullptr;  ///< If only the recording names it. `offset` is then its address.
  };

  Annotator(const Code& code, Symbols& symbols, std::string name)
      : code_(code), symbols_(symbols), matcher_(std::move(name)) {}

  /// For every instruction that ran, in any function.
  void add(const Place& place, const Weights& self, std::uint64_t taken = 0, std::uint64_t not_taken = 0);
  void add(const Block& block, const BlockSums& sums);

  Annotations take(const Measures& measures, Weight weight);

 private:
  /// Patched code has several versions of an instruction.
  using Key = std::pair<std::uint64_t, std::string>;
  struct Entry {
    Place place;
    std::uint8_t length = 0;
    Annotation::Instruction shown;
  };
  using Body = std::map<Key, Entry>;

  const Scope* outermost_match(const Scope& innermost);
  const Location& locate(const Place& place) {
    return place.given != nullptr ? *place.given : symbols_.locate(place.image, place.offset);
  }
  Entry entry_at(const Place& place);
  void add_unexecuted(const Scope& scope, Body& body);

  const Code& code_;
  Symbols& symbols_;
  NameMatcher matcher_;
  std::map<const Scope*, Body> bodies_;
  Weights sum_;
};

}  // namespace tracedec
