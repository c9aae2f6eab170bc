#pragma once

#include <optional>

#include "core/code.h"

namespace tracedec::arm {

/// The length and class of the A64, A32 or T32 instruction at the start of `bytes`, as a trace unit sees it.
/// Branches are a few bit patterns, so no disassembler is needed, and instructions newer than any decode too.
std::optional<Instruction> decode(Isa isa, Bytes bytes);

}  // namespace tracedec::arm
