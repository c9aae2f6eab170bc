#include "cli/command.h"

namespace tracedec::cli {

Exit info(const Request& request) {
  auto work = Work::open(request, request.options);
  if (!work) return fail(work.error());
  work->output->write(writers::info(work->session, work->style));
  const auto error = work->output->close();
  return error ? fail(*error) : Exit::done;
}

}  // namespace tracedec::cli
