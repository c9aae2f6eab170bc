#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/files.h"
#include "tracedec/result.h"

namespace tracedec::perf {

inline constexpr std::string_view little_endian_magic = "PERFILE2";
inline constexpr std::size_t file_header_size = 104;

/// Places in `FileHeader::features`.
inline constexpr std::uint64_t build_id_feature = 2;
inline constexpr std::uint64_t hostname_feature = 3;
inline constexpr std::uint64_t release_feature = 4;
inline constexpr std::uint64_t version_feature = 5;
inline constexpr std::uint64_t arch_feature = 6;
inline constexpr std::uint64_t cpu_count_feature = 7;
inline constexpr std::uint64_t cpu_description_feature = 8;
inline constexpr std::uint64_t cpuid_feature = 9;
inline constexpr std::uint64_t command_line_feature = 11;
inline constexpr std::uint64_t event_description_feature = 12;
inline constexpr std::uint64_t pmu_feature = 16;
inline constexpr std::uint64_t folder_feature = 24;
inline constexpr std::uint64_t bpf_feature = 25;
inline constexpr std::uint64_t compression_feature = 27;
inline constexpr std::uint64_t simpleperf_feature = 129;

struct Section {
  static constexpr std::size_t length = 16;  ///< Of these two fields in the file.

  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Nothing if the section is not all in the file, or is too large to be a part of the header.
std::optional<std::vector<std::uint8_t>> read_section(const File& file, Section section);

struct FileHeader {
  bool pipe = false;
  std::uint64_t attr_entry_size = 0;
  Section attrs{};
  std::uint64_t data_begin = 0;
  /// Unknown in a pipe, and where perf did not live to complete the header.
  std::optional<std::uint64_t> data_end{};
  std::bitset<256> features{};
};

bool has_magic(Bytes head);

Result<FileHeader> read_file_header(const File& file);

}  // namespace tracedec::perf
