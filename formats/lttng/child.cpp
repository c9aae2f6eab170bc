#include "formats/lttng/child.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tracedec::lttng {
namespace {

constexpr std::size_t pipe_size = 1 << 20;
constexpr std::size_t write_size = 64 << 10;

/// In proportion to the trace: a damaged length makes the library take all that it may,
/// and then does so again for each packet.
struct Allowance {
  explicit Allowance(const std::string& folder) {
    rlim_t size = 0;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error))
      size += entry.file_size(error);
    bytes = std::min<rlim_t>(bytes + 256 * size, 1 << 30);
    seconds = std::min<rlim_t>(seconds + size / 100'000, 300);  // A whole batch takes about one.
  }

  rlim_t bytes = 64 << 20;
  rlim_t seconds = 2;
};

/// Leaves it nothing to show, no core file to write, and none of the parent's cleaning up to do.
void confine(const Allowance& allowance) {
  if (const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC); nowhere >= 0) {
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
  }
  for (int number = 1; number < NSIG; ++number) std::ignore = std::signal(number, SIG_DFL);
  std::array<rlim_t, 6> pages{};  // The last is of data.
  std::ifstream sizes("/proc/self/statm");
  for (rlim_t& count : pages) sizes >> count;
  const rlim_t most = pages.back() * static_cast<rlim_t>(getpagesize()) + allowance.bytes;
  const rlimit limit{most, most};
  if (sizes) setrlimit(RLIMIT_DATA, &limit);
  const rlimit seconds{allowance.seconds, allowance.seconds};
  setrlimit(RLIMIT_CPU, &seconds);
  prctl(PR_SET_DUMPABLE, 0);
}

[[noreturn]] void send_events(const std::string& folder, int pipe) noexcept {
  confine(Allowance(folder));
  std::string buffer;
  const auto flush = [&] {
    for (std::string_view rest = buffer; !rest.empty();) {
      const ssize_t written = write(pipe, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) _exit(1);
      if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
    }
    buffer.clear();
  };
  const auto send = [&](Event event, std::string_view text) {
    text = text.substr(0, std::numeric_limits<std::uint16_t>::max());
    event.text_size = static_cast<std::uint16_t>(text.size());
    buffer.append(reinterpret_cast<const char*>(&event), sizeof event).append(text);
    // What is still here when the library aborts is lost.
    if (buffer.size() >= write_size || event.kind == Event::Kind::packet_begin) flush();
    return true;
  };
  if (decode_stream(folder, send)) send({.kind = Event::Kind::finished}, {});
  flush();
  _exit(0);
}

bool receive_events(int pipe, const EventTaker& take) {
  std::vector<char> buffer(4 * write_size);
  std::size_t size = 0;
  while (true) {
    const ssize_t got = read(pipe, buffer.data() + size, buffer.size() - size);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    std::string_view rest(buffer.data(), size + static_cast<std::size_t>(got));
    for (Event event; rest.size() >= sizeof event; rest.remove_prefix(sizeof event + event.text_size)) {
      std::memcpy(&event, rest.data(), sizeof event);
      if (rest.size() < sizeof event + event.text_size) break;
      if (event.kind == Event::Kind::finished) return true;
      if (!take(event, rest.substr(sizeof event, event.text_size))) return false;
    }
    size = rest.size();
    std::memmove(buffer.data(), rest.data(), size);
  }
}

Error cannot_start(int cause) {
  return {"cannot start a process for libbabeltrace2: " + std::generic_category().message(cause)};
}

}  // namespace

Result<bool> decode_apart(const std::string& folder, const EventTaker& take) {
  if (const auto error = load_babeltrace()) return *error;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return cannot_start(errno);
  fcntl(ends[0], F_SETPIPE_SZ, pipe_size);
  const pid_t child = fork();
  const int cause = errno;
  if (child == 0) {
    close(ends[0]);
    send_events(folder, ends[1]);
  }
  close(ends[1]);
  const bool is_finished = child > 0 && receive_events(ends[0], take);
  close(ends[0]);  // Which ends a child that has more to send.
  if (child < 0) return cannot_start(cause);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return is_finished;
}

}  // namespace tracedec::lttng
