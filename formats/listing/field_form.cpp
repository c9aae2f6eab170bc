// The two forms for scripts. Both are lists of fields, and differ in how a value is spelt.

#include <algorithm>

#include <fmt/core.h>

#include "formats/listing/form.h"

namespace tracedec::listing {
namespace {

class FieldForm final : public Form {
 public:
  explicit FieldForm(Spelling spelling) : spelling_(std::move(spelling)) {
    if (!spelling_.fields.empty()) return;
    for (std::size_t i = 0; i <= static_cast<std::size_t>(Field::cycles); ++i)
      spelling_.fields.push_back(static_cast<Field>(i));
  }

  void add_row(const Row& row, const Namer& namer, Template& lines) const override {
    if (spelling_.json) return add_object(row, namer, lines);
    for (const Field field : spelling_.fields) {
      add_value(field, row, namer, lines);
      lines.text += '\t';
    }
    lines.text.back() = '\n';
  }

  bool shows(Field field) const override { return std::ranges::count(spelling_.fields, field) != 0; }
  bool marks_events() const override { return spelling_.json || shows(Field::kind); }

 private:
  void add_object(const Row& row, const Namer& namer, Template& lines) const {
    lines.text += fmt::format(R"({{"type":"{}")", row.type);
    for (const Field field : spelling_.fields) {
      lines.text += fmt::format(R"(,"{}":)", name_of(field));
      add_value(field, row, namer, lines);
    }
    if (row.last != no_address) {
      lines.text += R"(,"last":)" + spelling_.address(row.last);
      if (!shows(Field::instructions)) lines.text += fmt::format(R"(,"instructions":{})", row.instructions);
    }
    if (row.channel) lines.text += fmt::format(R"(,"channel":{})", *row.channel);
    if (row.payload) lines.text += fmt::format(R"(,"payload":"{:#x}")", *row.payload);
    lines.text += "}\n";
  }

  void add_value(Field field, const Row& row, const Namer& namer, Template& lines) const {
    if (field <= Field::comm || (field == Field::cycles && row.block_instructions > 0)) {
      lines.add_hole(field, row);
    } else {
      lines.text += fixed_value(field, row, namer);
    }
  }

  std::string fixed_value(Field field, const Row& row, const Namer& namer) const {
    switch (field) {
      case Field::ip: return spelling_.address(row.ip);
      case Field::to: return spelling_.address(row.to);
      case Field::kind: return spelling_.text(row.kind);
      case Field::insn: return spelling_.text(namer.instruction(row));
      case Field::instructions: return spelling_.number_if(row.instructions > 0, row.instructions);
      case Field::image: return spelling_.text(namer.image(row.ip));
      case Field::sym: return spelling_.function(namer.symbol(row.ip).name);
      case Field::src:
      case Field::inlines: return source_value(field, namer.location(row.ip));
      default: return spelling_.unknown();
    }
  }

  std::string source_value(Field field, const Location* location) const {
    if (location == nullptr) return spelling_.unknown();
    if (field == Field::src) return spelling_.source(location->file, location->line);
    return fmt::format("{}{}{}", spelling_.stack_start(), spelling_.frames({location}),
                       spelling_.stack_end());
  }

  Spelling spelling_;
};

}  // namespace

std::unique_ptr<Form> make_field_form(const Spelling& spelling) {
  return std::make_unique<FieldForm>(spelling);
}

}  // namespace tracedec::listing
