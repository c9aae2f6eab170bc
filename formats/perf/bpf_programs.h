#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/files.h"
#include "core/sideband.h"

namespace tracedec::perf {

/// The machine code of BPF programs, which perf saves as they are loaded.
class BpfPrograms {
 public:
  /// Returns whether it was whole.
  bool add_section(Bytes section);

  /// Empty unless exactly one saved function can be meant.
  std::vector<std::uint8_t> code_of(const KernelSymbolRecord& symbol) const;

 private:
  struct Function {
    std::string tag;  // In hex, as in the symbol's name.
    std::vector<std::uint8_t> code;
  };

  void add_program(Bytes info, Bytes data, std::uint64_t arrays);

  std::multimap<std::uint64_t, Function> by_address_;
};

}  // namespace tracedec::perf
