#include "formats/text/table.h"

#include <algorithm>

#include "formats/text/text.h"

namespace tracedec::text {
namespace {

/// In UTF-8 characters.
std::size_t width_of(std::string_view cell) {
  return std::ranges::count_if(cell, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void write_table(const std::vector<Column>& columns, bool color, Output& output) {
  std::vector<std::size_t> widths;
  for (const Column& column : columns) {
    widths.push_back(width_of(column.title));
    for (const std::string& cell : column.cells) widths.back() = std::max(widths.back(), width_of(cell));
  }
  widths.back() = 0;
  for (std::size_t line = 0; line <= columns.front().cells.size(); ++line) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const std::string& cell = line == 0 ? columns[i].title : columns[i].cells[line - 1];
      const std::string blanks(widths[i] - std::min(widths[i], width_of(cell)), ' ');
      const std::string padded = columns[i].is_number ? blanks + cell : cell + blanks;
      const bool is_last = i + 1 == columns.size();
      output.write(styled(padded, line == 0 ? Style::faint : Style::name, color && (line == 0 || is_last)));
      output.write(is_last ? "\n" : "  ");
    }
  }
}

}  // namespace tracedec::text
