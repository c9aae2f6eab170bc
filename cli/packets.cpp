#include "cli/command.h"

namespace tracedec::cli {

Exit packets(const Request& request) {
  auto work = Work::open(request, request.options);
  if (!work) return fail(work.error());
  writers::write_packets(work->session, work->style, work->sink());
  const auto error = work->close(request);
  return error ? fail(*error) : Exit::done;
}

}  // namespace tracedec::cli
