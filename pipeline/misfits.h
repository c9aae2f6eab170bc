#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/address_space.h"
#include "core/code.h"

namespace tracedec {

/// Names the images whose code does not fit the trace. Without a build id, nothing else shows a wrong one.
class Misfits {
 public:
  explicit Misfits(const Code& code) : code_(code) {}

  /// For a `code_mismatch` at an address. Adds the image to its detail.
  void blame(Gap& gap, const AddressSpace& space, std::uint64_t address);

  std::vector<std::string> warnings() const;

 private:
  struct Suspect {
    std::string found_at{};
    std::uint64_t mismatches = 0;
  };

  const Code& code_;
  std::map<std::string, Suspect> suspects_;  // By path.
};

}  // namespace tracedec
