#pragma once

#include <charconv>
#include <optional>
#include <span>

#include "formats/apple/values.h"
#include "formats/xml/parser.h"

namespace tracedec::apple {

/// The elements that need more than their text read as a number.
enum class Tag : std::uint8_t {
  plain,
  sentinel,
  pmc_event,
  pmc_events,
  text_address,
  text_addresses,
  text,
  sample_kind,
  process,
  thread,
  uuid,
  location,
  binary,
  source,
  frame,
  backtrace,
  raw_backtrace,
  // What is around the cells.
  row,
  mnemonic,
  schema,
  node,
};

Tag tag_of(std::string_view name);

/// Decimal, with nothing but white space around it.
inline std::optional<std::uint64_t> number_in(std::string_view text) {
  const auto is_space = [](char letter) { return static_cast<unsigned char>(letter) <= ' '; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// What is kept of an element's attributes until it ends.
struct Element {
  Tag tag{};
  std::uint32_t name = 0;
  std::uint64_t number = 0;
};

Element begin_element(Tag tag, const xml::Attributes& attributes, Values& values);
Cell end_element(const Element& element, std::string_view text, std::span<const Cell> children,
                 Values& values);

}  // namespace tracedec::apple
