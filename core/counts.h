#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/branch_counts.h"
#include "tracedec/ledger.h"

namespace tracedec {

/// What the executions of one block add up to.
struct BlockSums {
  std::uint64_t executions = 0;
  std::uint64_t cycles = 0;
  std::uint64_t duration_ns = 0;
  std::uint64_t fallen_through = 0;  ///< Of the executions, those that the next instruction followed,
  std::uint64_t undecided = 0;       ///< and those after which the trace does not say what did.
};

/// How many instructions ran in trace that has each measure.
struct Metered {
  std::uint64_t cycles = 0;
  std::uint64_t time = 0;
};

/// What ran in any number of recordings, with no order, no stacks and no addresses. docs/counts.md has the
/// file format.
struct Counts {
  /// The same wherever the code was loaded.
  struct CodeKey {
    std::string build_id{};
    std::uint64_t checksum = 0;  ///< Of a file with no build id, or of a generated function that has lines.
    /// Where a list such as kallsyms names the code, and no file does: the image's path, and one function.
    /// Offsets then count from the function's entry.
    std::string listed_image{};
    std::string listed_function{};

    auto operator<=>(const CodeKey&) const = default;
  };
  struct BlockKey {
    std::uint64_t offset = 0;
    std::vector<std::uint8_t> lengths{};
    Isa isa{};
    Branch branch{};

    auto operator<=>(const BlockKey&) const = default;
  };
  /// Holds up to the next.
  struct Label {
    std::string function{};  ///< Empty if no name covers the code.
    std::string file{};
    std::uint32_t line = 0;

    auto operator<=>(const Label&) const = default;
  };
  struct Code {
    std::set<std::string> paths{};
    std::map<BlockKey, BlockSums> blocks{};
    BranchCounts branches{};                  ///< Only of a file.
    std::map<std::uint64_t, Label> labels{};  ///< Only of listed code, by offset.
  };
  /// One shard of one recording.
  struct Part {
    std::uint64_t recording = 0;  ///< A checksum.
    std::uint32_t shards = 1;
    std::uint32_t shard = 1;

    auto operator<=>(const Part&) const = default;
  };

  std::map<CodeKey, Code> code{};
  std::map<Part, std::uint64_t> parts{};  ///< How often each was added.
  Metered metered{};
  Ledger ledger{};
};

/// The result depends neither on the order nor on the grouping of the additions.
void add(Counts& sum, const Counts& more);
void add(Counts::Code& sum, const Counts::Code& more);
void add(BlockSums& sum, const BlockSums& more);

/// Of shards that are absent, of parts that were added twice, and of measures that only some parts have.
std::vector<std::string> warnings_about(const Counts& counts);

}  // namespace tracedec
