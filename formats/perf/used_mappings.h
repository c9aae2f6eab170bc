#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "core/code.h"

namespace tracedec::perf {

/// Works out which mappings some samples need, and from when. The samples may come in any order.
class UsedMappings {
 public:
  void add(const Code& code, const AddressSpace& space, std::int32_t pid, std::uint64_t time_ns,
           std::uint64_t address);

  /// In order of time. Each replaces what it overlaps in its process.
  std::vector<MappingRecord> records() const;

 private:
  struct Use {
    Mapping mapping;
    const Image* image;
    std::uint64_t first_ns;
    std::uint64_t lowest;
  };

  /// A space lasts for one stretch of time, so the first use in each tells all. The last is the mapping's
  /// end.
  std::map<std::tuple<std::int32_t, const AddressSpace*, std::uint64_t>, Use> uses_;
};

}  // namespace tracedec::perf
