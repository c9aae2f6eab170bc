#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "decoders/block_graph.h"
#include "decoders/flow_builder.h"

namespace tracedec::opencsd {

/// Instructions that OpenCSD says ran one after the other.
struct Range {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  Isa isa{};
  bool last_taken = false;
};

/// Gives OpenCSD the code to walk, and turns the ranges that it finds there into blocks.
class Ranges {
 public:
  Ranges(BlockTable& table, GraphCache& graphs, FlowBuilder& flow)
      : table_(table), graphs_(graphs), flow_(flow) {}

  /// Where the instruction set is known, a branch that OpenCSD may not know is replaced with an older one
  /// that is traced alike.
  std::size_t read_code(std::uint64_t address, std::optional<Isa> isa, std::span<std::uint8_t> into);

  /// Adds nothing and returns the address at fault if the range runs over a branch, or out of the code.
  std::optional<std::uint64_t> add(const Range& range);

  /// A range may end within a block, which stays open for the next. Close it before any event.
  void close_block();
  bool has_open_block() const { return open_count_ > 0; }

  /// Where the last range led, if the code tells.
  std::uint64_t next_ip() const { return next_ip_; }
  /// For a break in the flow.
  void leave();

 private:
  std::optional<BlockId> block_at(std::uint64_t address, Isa isa);
  bool continues_open_block(const Range& range) const;

  BlockTable& table_;
  GraphCache& graphs_;
  FlowBuilder& flow_;

  BlockId open_ = 0;  // Of which `open_count_` instructions have run, up to `next_ip_`.
  std::size_t open_count_ = 0;
  std::uint64_t next_ip_ = no_address;
  std::vector<BlockId> passed_;
};

}  // namespace tracedec::opencsd
