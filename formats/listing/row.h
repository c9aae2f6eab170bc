#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/code.h"
#include "core/symbols.h"

namespace tracedec::listing {

/// One line of a listing, before it has a form.
struct Row {
  std::string_view type{};  ///< As in JSON.
  std::string_view kind{};  ///< Of the branch or event.
  std::uint64_t ip = no_address;
  std::uint64_t to = no_address;

  std::uint64_t last = no_address;  ///< Of a range, as is `instructions`.
  std::uint64_t instructions = 0;
  Bytes code{};  ///< The instruction at `ip`, if the row is about one.
  Isa isa{};
  std::optional<std::uint64_t> payload{};
  std::optional<std::uint64_t> channel{};
};

/// What is at an address.
struct Place {
  std::string_view image{};
  std::optional<Symbol> symbol{};
};

/// Looks up what rows do not carry, so that a form pays only for what it shows.
struct Namer {
  const Code& code;
  Symbols& symbols;
  const AddressSpace& space;

  Place place(std::uint64_t address) const {
    const Mapping* mapping = address != no_address ? space.find(address) : nullptr;
    if (mapping == nullptr) return {};
    return {code.image(mapping->image).path, symbols.symbol_at(mapping->image, mapping->offset_of(address))};
  }

  std::string instruction(const Row& row) const {
    return row.code.empty() ? std::string() : symbols.disassemble(row.isa, row.code, row.ip);
  }
};

}  // namespace tracedec::listing
