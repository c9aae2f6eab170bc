#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol.h"
#include "core/recording.h"
#include "tracedec/options.h"
#include "tracedec/result.h"

namespace tracedec {

/// A kind of file that holds a recording.
struct InputFormat {
  std::string_view name;
  std::function<bool(Bytes head)> recognises;
  /// `folder` is where the file lies; empty for standard input and memory.
  std::function<Result<Recording>(const std::shared_ptr<File>& file, const std::string& folder,
                                  const Options& options)>
      read;
  std::string_view file_in_folder{};  ///< If a recording is a folder: the file in it that `read` takes.
};

/// A kind of folder that is a recording as a whole. Its `companions` are all the files that it needs.
struct FolderFormat {
  std::string_view name;
  bool (*recognises)(const std::string& folder);
  Result<Recording> (*read)(const std::string& folder, const Options& options);
};

/// Every format and protocol that there is. Nothing else names one.
struct Registry {
  Registry();
  /// The extensions must outlive it.
  explicit Registry(const Extensions& extensions);

  /// Null if there is none of that name.
  const Protocol* protocol(std::string_view name) const;

  std::vector<InputFormat> formats;
  std::vector<FolderFormat> folder_formats;
  std::vector<Protocol> protocols;
};

}  // namespace tracedec
