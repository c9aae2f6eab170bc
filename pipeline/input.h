#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/files.h"
#include "formats/archive/tar.h"
#include "pipeline/registry.h"
#include "symbolize/mapped_file.h"
#include "tracedec/options.h"

namespace tracedec {

/// The file that a recording is read from, once folders and archives have been looked into.
struct Input {
  std::string name{};            ///< For messages.
  std::shared_ptr<File> file{};  ///< Null if the recording is the whole folder,
  FolderFormat folder_format{};  ///< of this format.
  std::string file_name = "perf.data";
  std::string folder{};  ///< Empty for standard input and memory.
  std::vector<std::string> build_id_caches{};

  bool is_pack = false;
  archive::Damage damage{};

  // What was unpacked.
  std::vector<std::unique_ptr<archive::TemporaryFolder>> temporary_folders{};
  std::vector<std::unique_ptr<MappedFile>> images{};
};

/// A pack adds its own settings to the options.
Result<Input> open_input(const std::string& path, Options& options);
Result<Input> open_input(Bytes bytes, Options& options);

/// Names the input, and any damage to its archive, which is then the likely cause.
Error about(const Input& input, const Error& error);

std::vector<std::uint8_t> head_of(const File& file, std::size_t size);

}  // namespace tracedec
