#pragma once

#include <optional>

#include "core/code.h"

namespace tracedec::x86 {

/// From the first byte that is no legacy or REX prefix.
Bytes after_prefixes(Bytes bytes);

/// The length and class of the instruction at the start of `bytes`, as Intel PT sees it.
std::optional<Instruction> decode(Isa isa, Bytes bytes);

}  // namespace tracedec::x86
