#pragma once

#include <cstdint>

#include "core/block_table.h"
#include "core/piece.h"

namespace tracedec {

/// Compares what two engines made of the same sync segment, which lies at `input_offset`.
///
/// They differ if their addresses do, or if only the fast engine has a gap. Next to a gap either may give
/// more, and that counts as unverified.
Verification compare_engines(const BlockTable& table, const Piece& fast, const Piece& reference,
                             std::uint64_t input_offset);

}  // namespace tracedec
