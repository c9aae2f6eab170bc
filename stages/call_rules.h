#pragma once

#include "core/scope.h"

/// What counts as one call of a function as written.
namespace tracedec {

/// A deleting destructor and the destructor inside it are one call.
inline bool is_called(const Scope& inlined) {
  return inlined.depth > 1 || !inlined.function->is_deleting_destructor ||
         inlined.origin != inlined.function->origin;
}

/// Whether a real function only does the rest of a call that its caller was counted for.
inline bool continues_call(const Scope& caller, const Scope& function, bool counts_inlined) {
  if (caller.origin != function.origin) return false;
  if (function.function->is_split_off) return !caller.is_inlined() || counts_inlined;
  return !caller.is_inlined() && caller.function->is_deleting_destructor && &caller != &function;
}

}  // namespace tracedec
