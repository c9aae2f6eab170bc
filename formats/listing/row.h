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

  std::uint64_t last = no_address;  ///< Of a range.
  std::uint64_t instructions = 0;
  std::uint16_t block_instructions = 0;  ///< Up to the end of the row. 0 for an event.
  Bytes code{};                          ///< The instruction at `ip`, if the row is about one.
  Isa isa{};
  std::optional<std::uint64_t> payload{};
  std::optional<std::uint64_t> channel{};
};

/// Looks up what rows do not carry, so that a form pays only for what it shows. Each gives nothing for an
/// address where nothing is known.
struct Namer {
  struct Symbol {
    std::string_view name{};
    std::int64_t offset = 0;  ///< From its entry. A cold part may lie before that.
  };

  const Code& code;
  Symbols& symbols;
  const AddressSpace& space;

  std::string_view image(std::uint64_t address) const {
    const auto mapping = mapping_at(address);
    return mapping ? std::string_view(code.image(mapping->image).path) : std::string_view();
  }

  Symbol symbol(std::uint64_t address) const {
    const auto mapping = mapping_at(address);
    if (!mapping) return {};
    const std::uint64_t offset = mapping->offset_of(address);
    const Function& function = symbols.function_at(mapping->image, offset);
    if (function.coverage == Coverage::out_of_range) return {};
    return {function.name, static_cast<std::int64_t>(offset - function.entry)};
  }

  const Location* location(std::uint64_t address) const {
    const auto mapping = mapping_at(address);
    return mapping ? &symbols.locate(mapping->image, mapping->offset_of(address)) : nullptr;
  }

  std::optional<Mapping> mapping_at(std::uint64_t address) const {
    return address != no_address ? space.find(address) : std::nullopt;
  }

  std::string instruction(const Row& row) const {
    return row.code.empty() ? std::string() : symbols.disassemble(row.isa, row.code, row.ip);
  }
};

}  // namespace tracedec::listing
