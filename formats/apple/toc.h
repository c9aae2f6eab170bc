#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/recording.h"
#include "formats/apple/tables.h"

/// What `xctrace export --toc` writes.
namespace tracedec::apple {

struct ListedTable {
  std::string schema{};
  std::uint32_t run = 0;  ///< Its number, which need not be its position.
  std::uint32_t run_position = 0;
  std::uint32_t position = 0;
  std::string trigger{};
  std::string pmi_event{};
  std::optional<std::uint64_t> pmi_threshold{};
  std::vector<std::string> counters{};
};

struct Toc {
  std::string path{};
  std::vector<ListedTable> tables{};
  std::set<std::uint64_t> pids{};
};

/// None if the file does not begin with one.
std::optional<Toc> read_toc(const File& file);

/// What `xctrace export --xpath` takes for a run's tables of one schema.
std::string xpath_of(std::uint64_t run, std::string_view schema);

/// Why a table of contents is no recording, and what to export instead.
Error advice_for(const Toc& toc);

/// What the rows of a counters-profile table show of it.
struct CounterTable {
  Table table{};
  std::size_t counters = 0;
  std::optional<std::uint64_t> pmi_threshold{};  ///< None if a timer took the samples.
  std::set<std::uint64_t> pids{};
};

/// Names counters from the table of contents that was given, or else from one that lies beside the export.
class CounterNamer {
 public:
  static Result<CounterNamer> open(const File& file, const std::string& folder, const std::string& given);

  /// Has plain names if no table of contents fits. Tells the recording which one was used, or why none was.
  ListedTable name(const CounterTable& table, Recording& recording) const;

 private:
  std::string folder_;
  bool is_given_ = false;
  std::vector<Toc> tocs_;
};

}  // namespace tracedec::apple
