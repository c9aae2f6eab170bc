#include "cli/destination.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/interruption.h"

namespace tracedec::cli {
namespace {

namespace fs = std::filesystem;

Error cannot_write(const std::string& name, int failure) {
  const bool full = failure == ENOSPC || failure == EDQUOT || failure == EFBIG;
  return {fmt::format(
      "{}: cannot write: {}; {}", name, std::strerror(failure),
      full ? "free some space or write elsewhere" : "name a file in a folder that you can write to")};
}

/// Such a name may lead to a regular file, but the shell has opened it, and others may be writing there too.
bool names_a_descriptor(std::string_view path) {
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

std::string path_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

std::string temporary_name(const std::string& path) { return fmt::format("{}.{}.part", path, getpid()); }

/// A shell command; empty for none.
std::string pager_command() {
  if (const char* chosen = std::getenv("PAGER")) return chosen;
  const char* terminal = std::getenv("TERM");
  if (terminal == nullptr || std::string_view(terminal) == "dumb") return "";
  return "command -v less >/dev/null && exec less; exec cat";
}

}  // namespace

Result<std::unique_ptr<Destination>> Destination::open(const std::string& path, bool may_page) {
  auto made = std::make_unique<Destination>();
  made->name_ = path == "-" ? "standard output" : path;
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (path == "-") {
    made->descriptor_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (fs::exists(status) && (!fs::is_regular_file(status) || names_a_descriptor(path))) {
    made->descriptor_ = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  } else {
    made->create_file(fs::exists(status) ? fs::canonical(path, ignored).string() : path);
    if (made->descriptor_ >= 0 && fs::exists(status)) {
      fchmod(made->descriptor_, static_cast<mode_t>(status.permissions() & fs::perms::all));
    }
  }
  if (made->descriptor_ < 0) return cannot_write(made->name_, errno);
  made->is_terminal_ = isatty(made->descriptor_) != 0;
  made->wants_pager_ = may_page && path == "-" && made->is_terminal_;
  return made;
}

void Destination::create_file(const std::string& path) {
  final_path_ = path;
  if (path.empty()) {
    errno = ENOENT;
    return;
  }
  // A file without a name is gone however the program ends. Naming it later takes /proc.
  if (access("/proc/self/fd", X_OK) == 0) {
    const fs::path folder = fs::path(path).parent_path();
    descriptor_ = ::open(folder.empty() ? "." : folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    if (descriptor_ >= 0) return;
  }
  const std::string temporary = temporary_name(path);
  interruption::remove_when_interrupted(temporary);
  descriptor_ = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ >= 0) temporary_path_ = temporary;
}

Destination::~Destination() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void Destination::start_pager() {
  // Unless the user says otherwise, less shows colours, cuts long lines, and stays away if all fits on the
  // screen.
  std::string command = pager_command();
  if (command.empty()) return;
  command.insert(0, "export LESS=\"${LESS-FRSX}\"; ");
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;

  std::string shell = "sh";
  std::string flag = "-c";
  const std::array<char*, 4> arguments{shell.data(), flag.data(), command.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  // The pager would inherit the signals that we ignore.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t ignored;
  sigemptyset(&ignored);
  for (const int each : {SIGPIPE, SIGXFSZ}) sigaddset(&ignored, each);
  posix_spawnattr_setsigdefault(&attributes, &ignored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  if (posix_spawn(&pager_, "/bin/sh", &actions, &attributes, arguments.data(), environ) == 0) {
    std::swap(descriptor_, ends[1]);
    // Ctrl-C is the pager's now. If it ended us, the shell and the pager would fight over the terminal.
    std::signal(SIGINT, SIG_IGN);
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  for (const int end : ends) ::close(end);
}

bool Destination::write(std::string_view text) {
  if (!text.empty() && std::exchange(wants_pager_, false)) start_pager();
  while (failure_ == 0 && !text.empty()) {
    const ssize_t count = interruption::write(descriptor_, text);
    if (count >= 0) {
      text.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor_, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      failure_ = errno;
    }
  }
  return failure_ == 0;
}

void Destination::abandon() {
  final_path_.clear();
  close();
}

std::optional<Error> Destination::close() {
  std::unique_lock<std::recursive_mutex> naming;
  if (!final_path_.empty() || failure_ == ECANCELED) naming = interruption::hold_off();
  if (failure_ == 0 && !final_path_.empty() && temporary_path_.empty()) {
    // A link cannot replace a file, so it takes a second step.
    const std::string temporary = temporary_name(final_path_);
    if (linkat(AT_FDCWD, path_of(descriptor_).c_str(), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) == 0) {
      temporary_path_ = temporary;
    } else {
      failure_ = errno;
    }
  }
  if (::close(std::exchange(descriptor_, -1)) != 0 && failure_ == 0) failure_ = errno;
  if (pager_ != 0) {
    constexpr int command_not_found = 127;
    int status = 0;
    waitpid(std::exchange(pager_, 0), &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == command_not_found) {
      return Error{"cannot start the pager; correct PAGER, or use --no-pager"};
    }
  }
  if (failure_ == 0 && !final_path_.empty()) {
    if (rename(temporary_path_.c_str(), final_path_.c_str()) != 0) return cannot_write(name_, errno);
    temporary_path_.clear();
  }
  if (failure_ != 0 && failure_ != EPIPE) return cannot_write(name_, failure_);
  return std::nullopt;
}

}  // namespace tracedec::cli
