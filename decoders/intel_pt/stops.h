#pragma once

#include <cstdint>
#include <optional>

#include "core/block_table.h"
#include "decoders/intel_pt/config.h"

/// Which instruction a packet is about. For `Walker::walk`: each says how many instructions of a block run up
/// to and including that one, or nothing if it is not in the block.
namespace tracedec::pt {

using Stop = std::optional<std::size_t>;

/// TNT: a branch that needs trace.
Stop at_decision(const Block& block, std::uint64_t address);

/// TIP: a branch that needs an address.
Stop at_indirect_branch(const Block& block, std::uint64_t address);

/// FUP: the instruction before `next_ip`.
Stop before_address(const Block& block, std::uint64_t address, std::uint64_t next_ip);

/// PTW and PIP.
Stop at_effect(const BlockTable& table, const Block& block, Effect effect);

/// TIP.PGD. With a target, an address filter ended the trace. Without one, a conditional branch out of the
/// filter did, or a change of privilege or page table.
struct AtEndOfTracing {
  const BlockTable& table;
  const AddressSpace& space;
  const Config& config;
  std::uint64_t target;

  Stop operator()(const Block& block, std::uint64_t address) const;
};

}  // namespace tracedec::pt
