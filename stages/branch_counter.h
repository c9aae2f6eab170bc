#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/block_table.h"
#include "core/branch_counts.h"
#include "core/by_id.h"
#include "core/symbols.h"
#include "stages/flat_map.h"
#include "tracedec/stage.h"

namespace tracedec {

/// The stage that counts straight runs and taken branches. The runs so far are the states of an automaton,
/// so a block costs one lookup, and whether a branch was taken is decided once for each distinct step.
class BranchCounter final : public Stage {
 public:
  /// Gives one id for all the images that are the same file.
  using FileOf = std::function<ImageId(ImageId)>;

  BranchCounter(const BlockTable& table, FileOf file_of) : table_(table), file_of_(std::move(file_of)) {}

  bool consume(const Batch& batch) override;
  void finish() override;

  /// Another shard has the thread's flow up to a taken branch, which led to `ip`.
  void take_over(std::uint32_t thread, std::uint64_t ip);

  /// After the run, as are the counts.
  std::map<ImageId, std::uint64_t> instructions_by_file() const;
  BranchCounts counts_of(ImageId file, Symbols& symbols) const;

 private:
  using RunId = std::uint32_t;
  // The empty runs.
  static constexpr RunId fresh = 0;
  static constexpr RunId returned = 1;
  static bool is_empty(RunId run) { return run <= returned; }

  struct Place {
    ImageId file = 0;
    std::uint64_t offset = BranchCounts::outside;

    auto operator<=>(const Place&) const = default;
  };
  /// Blocks with no taken branch between them.
  struct Run {
    RunId before = fresh;
    BlockId last = 0;
    ImageId file = 0;
    std::uint64_t first_offset = 0;
    std::uint64_t instructions = 0;
    bool follows_return = false;
    std::uint64_t ends = 0;  // How often it went no further.
  };
  /// From a run to one more block.
  struct Step {
    std::uint64_t count = 0;
    RunId next = fresh;
  };
  struct Thread {
    RunId run = fresh;
    std::uint64_t next_ip = no_address;  // Where the last block led.
    std::optional<Place> next{};         // The same, if it is known.
    bool has_lost_trace = false;         // Since the last block.
  };

  void follow(Thread& thread, const Batch& batch, std::size_t first, std::size_t end);
  void resume(Thread& thread, std::uint64_t ip, BlockId id);
  void lead_to(Thread& thread, const Batch& batch, std::uint64_t ip);
  void stop(Thread& thread);
  RunId add_step(RunId run, BlockId id);

  bool is_taken(const Run& run, Place next) const;
  void add_range(const Run& run, Symbols& symbols, BranchCounts& counts) const;
  void add_edge(const Run& run, Place next, std::uint64_t count, ImageId file, BranchCounts& counts) const;

  const BlockTable& table_;
  FileOf file_of_;
  std::vector<Run> runs_{{}, {.follows_return = true}};
  FlatMap<Step> steps_;
  ById<Thread> threads_;
  std::map<std::pair<RunId, std::optional<Place>>, std::uint64_t> stops_;  // With where the run led.
  std::map<Place, std::uint64_t> arrivals_;                                // From code that was not traced.
};

}  // namespace tracedec
