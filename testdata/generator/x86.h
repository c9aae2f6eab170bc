#pragma once

#include "generator/bytes.h"
#include "generator/step.h"

namespace tracedec::generator {

/// Classifies one instruction by its opcode. One that lacks its last bytes counts as no branch, except that
/// an indirect branch is known by its first two.
InstructionClass classify_x86(ByteView instruction, int bits);

}  // namespace tracedec::generator
