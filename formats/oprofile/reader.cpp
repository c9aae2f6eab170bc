#include "formats/oprofile/reader.h"

namespace tracedec::oprofile {

bool holds_samples(const std::string&) { return false; }
Result<Recording> read_folder(const std::string&, const Options&) { return Error{"not written yet"}; }

}  // namespace tracedec::oprofile
