#include "formats/lttng/reader.h"

namespace tracedec::lttng {

bool recognises(Bytes) { return false; }
Result<Recording> read_file(const std::shared_ptr<File>&, const std::string&, const Options&) {
  return Error{"not written yet"};
}
bool holds_traces(const std::string&) { return false; }
Result<Recording> read_folder(const std::string&, const Options&) { return Error{"not written yet"}; }

}  // namespace tracedec::lttng
