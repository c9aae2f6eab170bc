#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/listing/row.h"

namespace tracedec::listing {

/// The first five change from batch to batch; the others are fixed for a block.
enum class Field : std::uint8_t { time, cpu, pid, tid, comm, ip, to, kind, sym, image, insn };
inline constexpr std::size_t batch_field_count = 5;
inline constexpr auto field_names = std::to_array<std::string_view>(
    {"time", "cpu", "pid", "tid", "comm", "ip", "to", "kind", "sym", "image", "insn"});

/// Lines that are made once and written each time that a block runs, with holes for the batch's fields.
struct Template {
  struct Hole {
    std::uint32_t at;
    Field field;
  };

  void add_hole(Field field) { holes.push_back({static_cast<std::uint32_t>(text.size()), field}); }

  std::string text;
  std::vector<Hole> holes;
};

/// How rows look.
class Form {
 public:
  virtual ~Form() = default;

  virtual void add_row(const Row& row, const Namer& namer, Template& lines) const = 0;
  virtual std::string gap_line(const Gap& gap) const = 0;

  /// The text for a hole. The batch's time is the current one.
  virtual std::string batch_field(Field field, const Batch& batch) const = 0;

  /// Whether rows of instructions and ranges show it.
  virtual bool shows(Field field) const = 0;

  /// Whether a reader could tell an event's row from an instruction's.
  virtual bool marks_events() const { return true; }
};

std::unique_ptr<Form> make_readable_form(bool color);
std::unique_ptr<Form> make_column_form(std::vector<Field> fields);
/// No fields means all.
std::unique_ptr<Form> make_json_form(std::vector<Field> fields);

}  // namespace tracedec::listing
