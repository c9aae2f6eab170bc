#include <fmt/core.h>

#include "core/files.h"
#include "formats/listing/form.h"
#include "formats/text/text.h"

namespace tracedec::listing {
namespace {

using text::Style;

/// Aligned columns for people; what the recording does not give is left out.
class ReadableForm final : public Form {
 public:
  explicit ReadableForm(Spelling spelling) : spelling_(std::move(spelling)) {}

  void add_row(const Row& row, const Namer& namer, Template& lines) const override {
    for (const Field field : {Field::time, Field::comm, Field::tid, Field::cpu}) lines.add_hole(field, row);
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
    if (row.type == "range" || row.type == "insn") lines.text += source(namer, row.ip);
    lines.text += '\n';
  }

  bool shows(Field field) const override { return field != Field::to && field != Field::cycles; }

 private:
  static std::string address(std::uint64_t value) {
    return value != no_address ? fmt::format("{:>12x}", value) : fmt::format("{:>12}", '?');
  }

  std::string kind(const Row& row) const {
    return text::styled(fmt::format("{:<10}", row.kind), Style::branch, spelling_.color);
  }

  std::string name(const Namer& namer, std::uint64_t at) const {
    std::string shown = "?";
    if (const auto [function, offset] = namer.symbol(at); !function.empty())
      shown = fmt::format("{}{:+#x}",
                          text::styled(spelling_.function(function), Style::name, spelling_.color), offset);
    const std::string_view image = namer.image(at);
    if (image.empty()) return shown;
    return shown + text::styled(fmt::format(" ({})", text::printable(file_name(image))), Style::faint,
                                spelling_.color);
  }

  std::string source(const Namer& namer, std::uint64_t at) const {
    const Location* location = namer.location(at);
    if (location == nullptr || location->file.empty()) return "";
    return "  " + spelling_.source(location->file, location->line);
  }

  Spelling spelling_;
};

}  // namespace

std::unique_ptr<Form> make_readable_form(const Spelling& spelling) {
  return std::make_unique<ReadableForm>(spelling);
}

}  // namespace tracedec::listing
