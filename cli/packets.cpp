#include "cli/command.h"

namespace tracedec::cli {

Exit packets(const Request& request) {
  auto work = Work::open(request, request.options);
  if (!work) return fail(work.error());
  std::optional<Error> refusal;
  if (!writers::write_packets(work->session, work->style, work->sink()))
    refusal = {input_name(request) + ": has no trace packets; tracedec info shows what it has"};
  const auto error = work->close(request, refusal);
  return error ? fail(*error) : Exit::done;
}

}  // namespace tracedec::cli
