#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/address_space.h"
#include "symbolize/image_store.h"

namespace tracedec::kernel {

/// The kernel's part of every address space.
struct Memory {
  AddressSpace at_start{};
  CodeChanges changes{};
  /// Of the function that goes from one thread to the next, if it has code.
  std::optional<std::uint64_t> switch_address{};
  std::optional<std::uint64_t> text_start{};  ///< If the user gave its names.
};

/// Fails only if a file that the user named cannot be used.
Result<Memory> load(const Sideband& sideband, ImageStore& images, std::vector<std::string>& warnings);

}  // namespace tracedec::kernel
