#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/timeline.h"

namespace tracedec::listing {

/// The first five are the batch's.
enum class Field : std::uint8_t {
  time,
  cpu,
  pid,
  tid,
  comm,
  ip,
  to,
  kind,
  sym,
  image,
  src,
  inlines,
  insn,
  cycles,
  instructions,
  depth,
  duration,
  stack,
};
inline constexpr std::size_t batch_field_count = 5;
inline constexpr auto field_names = std::to_array<std::string_view>(
    {"time", "cpu", "pid", "tid", "comm", "ip", "to", "kind", "sym", "image", "src", "inline", "insn",
     "cycles", "instructions", "depth", "duration", "stack"});

inline std::string_view name_of(Field field) { return field_names[static_cast<std::size_t>(field)]; }

/// How output looks, and how each kind of value is written in it.
struct Spelling {
  bool json = false;
  bool color = false;
  bool full_names = false;      ///< Text keeps template arguments. JSON always does.
  std::vector<Field> fields{};  ///< With none, text is for people and JSON has all that apply.

  bool is_readable() const { return !json && fields.empty(); }

  std::string unknown() const { return json ? "null" : "-"; }
  template <typename Number>
  std::string number(const std::optional<Number>& value) const {
    return value ? std::to_string(*value) : unknown();
  }
  std::string number_if(bool is_known, std::uint64_t value) const {
    return is_known ? std::to_string(value) : unknown();
  }
  std::string time(std::optional<std::uint64_t> time_ns) const;
  std::string address(std::uint64_t value) const;
  std::string text(std::string_view value) const;
  std::string function(std::string_view name) const;
  /// For people, without the folder.
  std::string source(std::string_view file, std::uint32_t line) const;

  /// For people, it is empty or ends in its separator.
  std::string batch_field(Field field, const Batch& batch) const;

  /// A JSON object, a `name@file:line` item or an indented line.
  std::string frame(const Scope& scope, std::string_view file, std::uint32_t line, bool inferred) const;
  /// The part's frames, innermost first.
  std::string frames(const StackPart& part) const;
  /// What stands between two frames, and around all of them.
  std::string_view frame_separator() const { return json ? "," : (is_readable() ? "" : ";"); }
  std::string_view stack_start() const { return json ? "[" : ""; }
  std::string_view stack_end() const { return json ? "]" : ""; }

  std::string gap_line(const Gap& gap) const;
};

}  // namespace tracedec::listing
