#include "generator/qemu_process.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "generator/qemu/wire.h"

namespace tracedec::generator {

namespace {

[[noreturn]] void fail(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

}  // namespace

QemuProcess::QemuProcess(const Command& emulator, const Command& command) {
  // A fixed seed and name keep the flow the same from run to run and from folder to folder.
  const std::string name = std::filesystem::path(command.front()).filename();
  Command words = emulator;
  words.insert(words.end(), {"-plugin", TRACEDEC_QEMU_PLUGIN, "-seed", "1", "-0", name});
  words.insert(words.end(), command.begin(), command.end());
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  std::array<char*, 1> environment{};

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail(errno, "cannot make a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], wire::descriptor);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  const int error =
      posix_spawnp(&pid_, arguments.front(), &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  pipe_ = ends[0];
  if (error != 0) {
    close(pipe_);
    fail(error, "cannot run " + emulator.front() + " (Debian's package is qemu-user)");
  }
}

QemuProcess::~QemuProcess() {
  close(pipe_);
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

int QemuProcess::wait() {
  int status = 0;
  if (waitpid(std::exchange(pid_, 0), &status, 0) < 0) fail(errno, "cannot wait for qemu");
  if (!WIFEXITED(status)) throw std::runtime_error("ended by signal " + std::to_string(WTERMSIG(status)));
  return WEXITSTATUS(status);
}

bool QemuProcess::refill() {
  const ssize_t size = ::read(pipe_, buffer_.data(), buffer_.size());
  if (size < 0) fail(errno, "cannot read from qemu");
  position_ = 0;
  filled_ = size;
  return size > 0;
}

void QemuProcess::read_across_refills(std::uint8_t* out, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    if (at_end()) throw std::runtime_error("qemu ended in the middle of a report");
    out[i] = buffer_[position_++];
  }
}

}  // namespace tracedec::generator
