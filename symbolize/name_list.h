#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "symbolize/elf.h"

namespace tracedec {

/// Names and lines for code that no ELF file describes. Addresses are the image's offsets.
struct NameList {
  /// Holds up to the next.
  struct Line {
    std::uint64_t address = 0;
    std::string_view file{};  ///< Empty where there is no line.
    std::uint32_t line = 0;
  };

  /// Why there are no names, and what to do.
  struct Trouble {
    std::string file{};
    std::string message{};
  };

  std::vector<elf::Symbol> symbols{};
  std::vector<Line> lines{};  ///< By address.
  std::optional<Trouble> trouble{};
};

/// Called when a name is first needed. The text must live as long as it does.
using NameListReader = std::function<NameList()>;

inline constexpr std::size_t longest_name_list = 256 << 20;

/// The text in a file that lists symbols. If it has to be unpacked, `room` holds it. Errors give only the
/// reason.
Result<Bytes> plain_text(Bytes file, std::vector<std::uint8_t>& room);

/// Takes apart the text files that list symbols.
class WordReader {
 public:
  explicit WordReader(Bytes text);

  bool next_line();
  /// Empty at the end of the line.
  std::string_view word();
  /// With or without `0x`.
  std::optional<std::uint64_t> hex();
  std::string_view rest_of_line() const { return line_; }

 private:
  std::string_view text_;
  std::string_view line_;
};

/// From the lines `START SIZE NAME` of a /tmp/perf-PID.map. A later line hides an earlier one.
NameList read_perf_map(Bytes text);

}  // namespace tracedec
