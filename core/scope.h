#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tracedec/flow.h"

/// What code belongs to. All of these objects live as long as the session and never move or change. Their ids
/// are small and dense, for use as indices; they are never shown and decide no order.
namespace tracedec {

/// A function as it was written: all its inlined copies, clones and out-of-line bodies in one image file.
struct Origin {
  std::uint32_t id = 0;
};

enum class Coverage : std::uint8_t {
  named,         ///< By debug information, a symbol or the PLT.
  unnamed,       ///< Only an unwind entry covers it.
  out_of_range,  ///< Nothing does.
};

/// One body of machine code, with its cold parts. Each stretch that nothing covers is one too.
struct Function {
  /// The last named range before code that is out of range, in link-time addresses.
  struct Neighbour {
    std::string name{};  ///< Empty if there is none.
    std::uint64_t start = 0;
    std::uint64_t end = 0;
  };

  std::uint32_t id = 0;
  const Origin* origin = nullptr;
  std::string name{};  ///< Whole and demangled; `image+0xSTART` if unnamed; `[unknown]` if out of range.
  std::vector<std::string> aliases{};  ///< Other names of the same code, sorted.
  std::string_view image{};            ///< The path, as recorded.
  Coverage coverage{};
  std::uint64_t entry = no_address;  ///< A file offset; `no_address` if out of range.
  std::uint64_t link_bias = 0;       ///< A file offset plus this is the address that `nm` shows.
  bool starts_process = false;       ///< Its entry is the file's entry point.
  bool is_split_off = false;         ///< As `f.part.0`: what `f` does after its first few checks.
  bool is_deleting_destructor = false;
  Neighbour neighbour{};
};

/// A function's own code, or one copy of another function that was inlined into it.
struct Scope {
  std::uint32_t id = 0;
  const Origin* origin = nullptr;
  const Function* function = nullptr;
  std::string_view name{};        ///< Whole and demangled.
  const Scope* parent = nullptr;  ///< Null for the function's own code.
  std::uint32_t depth = 0;        ///< How many parents it has.
  /// The file offset of the instruction that runs once for each call; `no_address` if that is unknown.
  std::uint64_t entry = no_address;
  std::string_view call_file{};  ///< Where the parent called it. Empty if unknown.
  std::uint32_t call_line = 0;

  bool is_inlined() const { return parent != nullptr; }
};

/// A source line in a scope. There is one object for each such pair.
struct Location {
  std::uint32_t id = 0;
  const Scope* scope = nullptr;
  std::string_view file{};  ///< Empty if unknown.
  std::uint32_t line = 0;   ///< 0 if unknown.
};

}  // namespace tracedec
