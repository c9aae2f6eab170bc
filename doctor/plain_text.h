#pragma once

#include <string>

#include "core/files.h"

/// Cleans text that has been through terminals, mail and editors.
namespace tracedec::doctor {

/// One line of valid UTF-8 with single blanks: no control characters, colours, byte order mark or marks of
/// quotation at the starts of lines. Of UTF-16, the ASCII letters are kept.
std::string plain_text(Bytes bytes);

}  // namespace tracedec::doctor
