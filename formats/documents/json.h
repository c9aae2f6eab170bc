#pragma once

#include <string>
#include <string_view>

#include "formats/documents/description.h"
#include "tracedec/ledger.h"

/// These need the JSON library, which is slow to compile. Bytes that are not UTF-8 become U+FFFD.
namespace tracedec::json {

/// A string with its quotes.
std::string quoted(std::string_view text);

/// For other formats whose text must be UTF-8.
std::string valid_utf8(std::string_view text);

/// A gap as one line of a listing.
std::string gap_line(const Gap& gap);

std::string summary(const Ledger& ledger);
/// Errors give only the reason.
Result<Ledger> read_summary(std::string_view text);

std::string info(const Description& description);

}  // namespace tracedec::json
