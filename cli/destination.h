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

  /// As when `head` has seen enough, or the user quit the pager. That is no error.
  bool reader_left() const;

  /// Waits for the pager, or gives the file its name.
  std::optional<Error> close();

 private:
  void start_pager();

  int descriptor_ = -1;
  std::string name_;
  std::string temporary_path_;
  std::string final_path_;
  bool is_terminal_ = false;
  bool wants_pager_ = false;
  pid_t pager_ = 0;
  int failure_ = 0;  // errno
};

}  // namespace tracedec::cli
