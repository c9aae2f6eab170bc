#include "formats/timelines/labels.h"

#include <fmt/core.h>

#include "core/names.h"
#include "formats/documents/json.h"
#include "formats/text/text.h"

namespace tracedec::labels {

std::string clean(std::string_view text) { return json::valid_utf8(text::printable(text)); }

std::string function(const Scope& scope, bool full_name) {
  return full_name ? clean(scope.name) : clean(shortened(scope.name));
}

std::string frame(const Scope& scope, bool full_name) {
  return function(scope, full_name) + (scope.is_inlined() ? " (inlined)" : "");
}

std::string thread(const Batch& batch) {
  const std::string comm = clean(batch.comm);
  if (batch.tid > 0) return fmt::format("{} {}", comm.empty() ? "thread" : comm, *batch.tid);
  // Each CPU has an idle thread of its own, and stands for the threads that the recording does not name.
  const std::string place =
      batch.cpu ? fmt::format("CPU {}", *batch.cpu) : fmt::format("trace {}", batch.thread + 1);
  return comm.empty() ? place : fmt::format("{} on {}", comm, place);
}

}  // namespace tracedec::labels
