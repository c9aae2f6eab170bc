#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbolize/name_list.h"

namespace tracedec::kernel {

/// The symbol by which a recording says where KASLR put the kernel.
struct Anchor {
  std::string name = "_text";
  std::uint64_t address = 0;  ///< 0 if the recording does not say.
};

/// A copy of /proc/kallsyms, moved to where the recording had the kernel.
class Kallsyms {
 public:
  Kallsyms() = default;
  /// The text must outlive this.
  Kallsyms(Bytes text, const Anchor& anchor);

  /// Why a text gives no symbol; empty if it gives one.
  static std::string_view fault_of(Bytes text);

  bool empty() const { return entries_.empty(); }
  /// It is from another boot, so it says nothing about modules.
  bool has_moved() const { return has_moved_; }

  std::optional<std::uint64_t> address_of(std::string_view name) const;

  /// The functions in `[start, end)`: of any module, or of the one whose file is at that path.
  NameList functions(std::uint64_t start, std::uint64_t end, std::string_view module_path = {}) const;

 private:
  struct Entry {
    std::uint64_t address;
    char type;
    std::string_view name;
    std::string_view module;
  };

  static std::optional<Entry> entry_in(WordReader& line);

  std::vector<Entry> entries_;  // By address.
  bool has_moved_ = false;
};

}  // namespace tracedec::kernel
