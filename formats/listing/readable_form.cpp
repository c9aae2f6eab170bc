#include <fmt/core.h>

#include "formats/documents/readable.h"
#include "formats/listing/form.h"
#include "formats/text/text.h"

namespace tracedec::listing {
namespace {

using text::Style;

/// Aligned columns for people; what the recording does not give is left out.
class ReadableForm final : public Form {
 public:
  explicit ReadableForm(bool color) : color_(color) {}

  void add_row(const Row& row, const Namer& namer, Template& lines) const override {
    for (const Field field : {Field::time, Field::comm, Field::tid, Field::cpu}) lines.add_hole(field);
    if (row.type == "range") {
      lines.text +=
          fmt::format("{} {:>4}  {} {}", address(row.ip), row.instructions, kind(row), name(namer, row.ip));
    } else if (row.channel) {
      lines.text += fmt::format("{}  {} channel {:#x} = {:#x}", address(row.ip), kind(row), *row.channel,
                                row.payload.value_or(0));
    } else if (row.type == "insn") {
      lines.text +=
          fmt::format("{}  {:<44} {}", address(row.ip), namer.instruction(row), name(namer, row.ip));
    } else {
      lines.text += fmt::format("{}  {} {}", address(row.ip), kind(row), name(namer, row.ip));
      if (row.to != no_address) lines.text += fmt::format(" => {} {}", address(row.to), name(namer, row.to));
      if (row.payload) lines.text += fmt::format(" = {:#x}", *row.payload);
    }
    lines.text += '\n';
  }

  std::string gap_line(const Gap& gap) const override { return readable::gap_line(gap, color_); }

  std::string batch_field(Field field, const Batch& batch) const override {
    std::string shown;
    if (field == Field::time && batch.time_ns) shown = text::seconds(*batch.time_ns) + "  ";
    if (field == Field::comm && !batch.comm.empty()) shown = text::printable(batch.comm) + ' ';
    if (field == Field::tid && batch.tid) shown = fmt::format("{}  ", *batch.tid);
    if (field == Field::cpu && batch.cpu) shown = fmt::format("[{:03}]  ", *batch.cpu);
    return text::styled(shown, Style::faint, color_ && !shown.empty());
  }

  bool shows(Field field) const override { return field != Field::to; }

 private:
  static std::string address(std::uint64_t value) {
    return value != no_address ? fmt::format("{:>12x}", value) : fmt::format("{:>12}", '?');
  }

  std::string kind(const Row& row) const {
    return text::styled(fmt::format("{:<10}", row.kind), Style::branch, color_);
  }

  std::string name(const Namer& namer, std::uint64_t at) const {
    const Place place = namer.place(at);
    std::string shown = "?";
    if (place.symbol) {
      shown = fmt::format("{}+{:#x}", text::styled(text::printable(place.symbol->name), Style::name, color_),
                          place.symbol->offset);
    }
    if (place.image.empty()) return shown;
    return shown + text::styled(fmt::format(" ({})", text::printable(text::file_name(place.image))),
                                Style::faint, color_);
  }

  bool color_;
};

}  // namespace

std::unique_ptr<Form> make_readable_form(bool color) { return std::make_unique<ReadableForm>(color); }

}  // namespace tracedec::listing
