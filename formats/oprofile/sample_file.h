#pragma once

#include <map>
#include <string>

#include "core/files.h"

namespace tracedec::oprofile {

/// The sizes and offsets in a session's `abi` file, by name.
using Abi = std::map<std::string, std::uint64_t, std::less<>>;

/// A hash table of counts, from the machine that `abi` describes or else from x86-64.
struct SampleFile {
  std::int64_t image_modified = 0;
  bool is_kernel = false;  ///< Of an arc: the caller.
  bool callee_is_kernel = false;
  /// An arc's key has the caller in its high half and the callee in its low half.
  std::map<std::uint64_t, std::uint64_t> counts{};
  std::optional<std::uint64_t> cut_at{};  ///< Set if it ends before its last count.
};

/// An error gives only the cause.
Result<SampleFile> read_sample_file(const File& file, const Abi& abi);

}  // namespace tracedec::oprofile
