#include "cli/shrunk_files.h"

#include <cerrno>
#include <csignal>
#include <cstdint>

#include <sys/mman.h>
#include <unistd.h>

namespace tracedec::cli {
namespace {

void fill_page(int number, siginfo_t* fault, void* /*context*/) {
  const int saved = errno;
  char* page =
      static_cast<char*>(fault->si_addr) - reinterpret_cast<std::uintptr_t>(fault->si_addr) % getpagesize();
  if (fault->si_code != BUS_ADRERR ||
      mmap(page, getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  errno = saved;
}

}  // namespace

void survive_shrunk_files() {
  struct sigaction action{};
  action.sa_sigaction = fill_page;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace tracedec::cli
