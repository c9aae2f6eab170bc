#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "core/files.h"
#include "core/trace.h"
#include "formats/apple/values.h"

/// The tables of an `xctrace export`, as rows of cells.
namespace tracedec::apple {

inline constexpr std::string_view intervals_schema = "processor-trace-intervals";
inline constexpr std::string_view gaps_schema = "processor-trace-gaps";
inline constexpr std::string_view counters_schema = "counters-profile";
inline constexpr auto known_schemas = std::to_array<std::string_view>(
    {intervals_schema, gaps_schema, counters_schema, "time-profile", "cpu-profile", "time-sample"});

inline bool is_known(std::string_view schema) { return std::ranges::count(known_schemas, schema) != 0; }

struct Table {
  std::string schema{};
  std::vector<std::string> mnemonics{};
  // In the table of contents, from 1; 0 if the export does not say.
  std::uint32_t run = 0;
  std::uint32_t position = 0;

  /// One that the table lacks reads as missing in every row.
  std::size_t column(std::string_view mnemonic) const {
    return std::ranges::find(mnemonics, mnemonic) - mnemonics.begin();
  }
};

class TableVisitor {
 public:
  virtual ~TableVisitor() = default;

  /// Before its rows. Returns whether they are wanted.
  virtual bool table(const Table& table) = 0;
  /// There is a cell for each column and one more, and none is undefined. Returns false if it makes no sense.
  virtual bool row(std::span<const Cell> cells, std::uint64_t offset) = 0;
  /// Of a row, or of the text up to the next row.
  virtual void loss(const TraceLoss& loss) = 0;
  virtual bool is_open() const { return true; }
};

/// Reads every node of every root, and goes on after damage.
void read_tables(const File& file, Values& values, TableVisitor& visitor);

/// As `RecordedSample` and `CallMoment` have it.
inline std::int32_t tid_of(const Values& values, std::uint32_t thread) {
  return thread != 0 ? static_cast<std::int32_t>(values.threads[thread].tid & 0x7fffffff) : -1;
}

/// The warning for a table that is not read.
std::string left_out(std::string_view schema, std::string_view in_favour_of);

}  // namespace tracedec::apple
