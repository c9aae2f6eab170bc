#pragma once

#include "core/block_table.h"
#include "core/by_id.h"
#include "stages/annotation/annotator.h"
#include "tracedec/stage.h"

namespace tracedec {

/// The stage that counts each block's executions, its cycles, and which way its branch went.
class BlockCounter final : public Stage {
 public:
  explicit BlockCounter(const BlockTable& table) : table_(table) {}

  bool needs_cycles() const override { return true; }
  bool needs_durations() const override { return true; }
  bool consume(const Batch& batch) override;

  /// After the run.
  const Measures& measures() const { return measures_; }
  void add_to(Annotator& annotator);

 private:
  struct Counts {
    std::uint64_t executions = 0;
    std::uint64_t cycles = 0;
    std::uint64_t duration_ns = 0;
    std::uint64_t fallen_through = 0;
    std::uint64_t undecided = 0;
    const AddressSpace* space = nullptr;  // Of these two addresses.
    std::uint64_t start = 0;
    std::uint64_t end = 0;
  };

  void count(const Batch& batch, std::size_t first, std::size_t end, std::uint64_t next_ip);

  const BlockTable& table_;
  ById<Counts> counts_;
  Measures measures_{.common = {Weight::instructions}};
};

}  // namespace tracedec
