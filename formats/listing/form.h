#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/listing/row.h"
#include "formats/listing/spelling.h"

namespace tracedec::listing {

/// Lines that are made once and written each time that a block runs, with holes for the batch's fields and
/// for cycles.
struct Template {
  struct Hole {
    std::uint32_t at;
    Field field;
    std::uint16_t instructions;  ///< Of the block, up to the end of this line's.
  };

  void add_hole(Field field, const Row& row) {
    holes.push_back({static_cast<std::uint32_t>(text.size()), field, row.block_instructions});
  }

  std::string text;
  std::vector<Hole> holes;
};

/// How rows look.
class Form {
 public:
  virtual ~Form() = default;

  virtual void add_row(const Row& row, const Namer& namer, Template& lines) const = 0;

  /// Whether rows of instructions and ranges show it.
  virtual bool shows(Field field) const = 0;

  /// Whether a reader could tell an event's row from an instruction's.
  virtual bool marks_events() const { return true; }
};

std::unique_ptr<Form> make_readable_form(const Spelling& spelling);
/// Columns or JSON.
std::unique_ptr<Form> make_field_form(const Spelling& spelling);

}  // namespace tracedec::listing
