#pragma once

#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "core/sources.h"
#include "symbolize/mapped_file.h"

namespace tracedec {

/// Finds source files: where the longest fitting prefix is mapped to, or else below the symfs.
class SourceStore final : public Sources {
 public:
  using Prefixes = std::vector<std::pair<std::string, std::string>>;

  SourceStore(std::string symfs, Prefixes prefixes)
      : symfs_(std::move(symfs)), prefixes_(std::move(prefixes)) {}

  const SourceFile& file(std::string_view recorded_path) override;

 private:
  struct Entry {
    SourceFile source;
    std::unique_ptr<MappedFile> contents;
  };

  std::optional<std::string> mapped(std::string_view path) const;

  std::string symfs_;
  Prefixes prefixes_;
  std::map<std::string, Entry, std::less<>> files_;
};

}  // namespace tracedec
