#pragma once

#include <random>
#include <string>

namespace tracedec::fuzz {

/// Damages the bytes in one of the ways in which files get damaged, and says how.
std::string damage(std::string& bytes, std::mt19937_64& random);

}  // namespace tracedec::fuzz
