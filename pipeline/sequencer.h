#pragma once

#include "tracedec/session.h"

namespace tracedec {

/// Decodes all streams in parallel, and gives their flow to the stages in order of (time, cpu, offset).
Ledger sequence(SessionState& session);

}  // namespace tracedec
