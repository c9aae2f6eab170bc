#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sys/types.h>

#include "tracedec/result.h"

namespace tracedec::cli {

/// Where a command's data goes: standard output, a pager, or a file that gets its name only when complete.
class Destination {
 public:
  /// "-" is standard output; if that is a terminal and `may_page` is set, the first write starts a pager.
  static Result<std::unique_ptr<Destination>> open(const std::string& path, bool may_page);

  Destination() = default;
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  bool is_terminal() const { return is_terminal_; }

  /// False if it failed, or if the reader has left.
  bool write(std::string_view text);

  bool has_failed() const { return failure_ != 0; }

  /// Waits for the pager, or gives the file its name. It is no error if the reader left, as when `head` has
  /// seen enough or the user quit the pager.
  std::optional<Error> close();

  /// Closes it without giving a file its name.
  void abandon();

 private:
  void create_file(const std::string& path);
  void start_pager();

  int descriptor_ = -1;
  std::string name_;
  std::string temporary_path_;  // Empty while the file has no name at all.
  std::string final_path_;      // Empty if there is no file to name.
  bool is_terminal_ = false;
  bool wants_pager_ = false;
  pid_t pager_ = 0;
  int failure_ = 0;  // errno
};

}  // namespace tracedec::cli
