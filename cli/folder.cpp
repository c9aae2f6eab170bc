#include "cli/folder.h"

#include <cerrno>
#include <filesystem>

#include <fmt/core.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/interruption.h"

namespace tracedec::cli {

namespace fs = std::filesystem;

Result<std::unique_ptr<OutputFolder>> OutputFolder::open(const Request& request) {
  const std::string& path = request.output;
  std::error_code error;
  const bool names_folder = path != "-" && (path.ends_with('/') || fs::is_directory(path, error));
  if (!names_folder || !analysis::writes_by_binary(request.query.export_format))
    return std::unique_ptr<OutputFolder>();
  const bool is_new = fs::create_directories(path, error);
  if (!error && access(path.c_str(), W_OK | X_OK) != 0) error.assign(errno, std::generic_category());
  if (error)
    return Error{
        fmt::format("{}: cannot write: {}; name a folder that you can write to", path, error.message())};
  if (is_new) interruption::remove_when_interrupted(path);
  return std::make_unique<OutputFolder>(request, is_new);
}

OutputFolder::~OutputFolder() {
  if (is_new_) rmdir(request_.output.c_str());
}

std::optional<std::string> OutputFolder::write(const std::string& name, const analysis::Fill& fill) {
  std::string path = fs::path(request_.output) / name;
  auto file = open_output(request_, path);
  if (file) fill([&](std::string_view text) { return (*file)->write(text); });
  failure_ = file ? (*file)->close() : file.error();
  if (failure_) return std::nullopt;
  return path;
}

}  // namespace tracedec::cli
