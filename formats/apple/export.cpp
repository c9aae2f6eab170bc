#include "formats/apple/export.h"

namespace tracedec::apple {

bool recognises_export(Bytes) { return false; }
Result<Recording> read_export(const std::shared_ptr<File>&, const std::string&, const Options&) {
  return Error{"not written yet"};
}

}  // namespace tracedec::apple
