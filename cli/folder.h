#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "cli/request.h"

namespace tracedec::cli {

/// The folder of `-o`, for a command that can write a file for each binary.
class OutputFolder {
 public:
  /// Null if the output is one file. A folder that is made here is removed again if it stays empty.
  static Result<std::unique_ptr<OutputFolder>> open(const Request& request);

  OutputFolder(const Request& request, bool is_new) : request_(request), is_new_(is_new) {}
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  /// As `Job::write_in_folder`.
  std::optional<std::string> write(const std::string& name, const analysis::Fill& fill);

  const std::optional<Error>& failure() const { return failure_; }

 private:
  const Request& request_;
  bool is_new_;
  std::optional<Error> failure_;
};

}  // namespace tracedec::cli
