#pragma once

#include "core/block_table.h"
#include "core/by_id.h"
#include "core/symbols.h"

namespace tracedec {

/// Answers a batch's questions about names. Only the thread that runs the session may call it.
class BlockNames {
 public:
  BlockNames(const BlockTable& table, Symbols& symbols) : table_(table), symbols_(symbols) {}

  const Function& function(BlockId id) {
    const Function*& known = functions_[id];
    if (known == nullptr) known = &symbols_.function_at(table_[id].image, table_[id].offset);
    return *known;
  }

  Symbols& symbols() { return symbols_; }

 private:
  const BlockTable& table_;
  Symbols& symbols_;
  ById<const Function*> functions_;
};

}  // namespace tracedec
