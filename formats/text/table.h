#pragma once

#include <string>
#include <vector>

#include "formats/text/output.h"

namespace tracedec::text {

struct Column {
  std::string title;
  std::vector<std::string> cells{};
  bool is_number = true;
};

/// Aligns the columns under their titles. The last has names, and may be of any width.
void write_table(const std::vector<Column>& columns, bool color, Output& output);

/// A column with a cell for each row.
template <typename Rows, typename CellOf>
Column column_of(std::string title, const Rows& rows, const CellOf& cell_of, bool is_number = true) {
  Column column{std::move(title), {}, is_number};
  for (const auto& row : rows) column.cells.push_back(cell_of(row));
  return column;
}

}  // namespace tracedec::text
