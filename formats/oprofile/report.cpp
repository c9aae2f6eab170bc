#include "formats/oprofile/report.h"

namespace tracedec::oprofile {

bool recognises_report(Bytes) { return false; }
Result<Recording> read_report(const std::shared_ptr<File>&, const std::string&, const Options&) {
  return Error{"not written yet"};
}

}  // namespace tracedec::oprofile
