#include "formats/apple/bundle.h"

namespace tracedec::apple {

bool is_bundle(const std::string&) { return false; }
Result<Recording> read_bundle(const std::string&, const Options&) { return Error{"not written yet"}; }

}  // namespace tracedec::apple
