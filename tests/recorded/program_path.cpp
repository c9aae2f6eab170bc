#include "support/program.h"

namespace tracedec::test {

std::string program_path() { return TRACEDEC_PROGRAM; }

}  // namespace tracedec::test
