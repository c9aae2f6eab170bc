#pragma once

#include <string>
#include <vector>

#include "formats/documents/description.h"
#include "tracedec/ledger.h"

/// The same documents as in json.h, for people.
namespace tracedec::readable {

std::string gap_line(const Gap& gap, bool color);

/// A few lines, without their ends.
std::vector<std::string> summary(const Ledger& ledger);

std::string info(const Description& description, bool color);

}  // namespace tracedec::readable
