#pragma once

#include "core/block_table.h"
#include "core/by_id.h"
#include "core/symbols.h"
#include "tracedec/ledger.h"
#include "tracedec/stage.h"

namespace tracedec {

/// The stage that counts the instructions that are named, unnamed and out of range.
class SymbolRanges final : public Stage {
 public:
  SymbolRanges(const BlockTable& table, Symbols& symbols) : table_(table), symbols_(symbols) {}

  bool consume(const Batch& batch) override {
    for (const BlockId id : batch.blocks) ++executions_[id];
    return true;
  }

  /// For a caller that counts blocks anyway, and so does not run this stage.
  void add(BlockId id, std::uint64_t executions) { executions_[id] += executions; }

  /// After the run.
  SymbolCounts counts();

 private:
  const BlockTable& table_;
  Symbols& symbols_;
  ById<std::uint64_t> executions_;
};

}  // namespace tracedec
