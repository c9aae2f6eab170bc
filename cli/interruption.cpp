#include "cli/interruption.h"

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <optional>
#include <thread>
#include <vector>

#include <semaphore.h>
#include <unistd.h>

#include "cli/command.h"

namespace tracedec::cli::interruption {
namespace {

/// A run ends within milliseconds, unless it is reading debug information.
constexpr std::chrono::milliseconds patience(700);
constexpr std::chrono::milliseconds step(20);

struct Shared {
  sem_t bell{};
  std::atomic<int> signal = 0;
  std::atomic<bool> has_come = false;
  std::atomic<pid_t> writer = 0;  // The thread that is in write(2).

  std::recursive_mutex mutex;
  std::condition_variable_any ledger_came;
  std::function<void(const Ledger*)> show;
  std::optional<Ledger> ledger;
  bool is_final = false;
  std::atomic<std::thread::id> ender;
  std::vector<std::string> leftovers;
};

/// Never destroyed, as the watching thread outlives main.
Shared& shared() {
  static auto* const instance = new Shared;
  return *instance;
}

extern "C" void on_signal(int number) {
  if (shared().has_come.exchange(true)) return;
  shared().signal = number;
  // In case nobody reads standard error either.
  constexpr unsigned seconds_at_most = 5;
  alarm(seconds_at_most);
  sem_post(&shared().bell);
}

[[noreturn]] void wait_for_the_end() {
  for (;;) pause();
}

void watch() {
  Shared& state = shared();
  while (sem_wait(&state.bell) != 0) continue;
  std::unique_lock lock(state.mutex);
  state.ender = std::this_thread::get_id();
  struct sigaction nudge{};  // Without SA_RESTART, so that it ends a write.
  nudge.sa_handler = [](int) {};
  sigaction(SIGURG, &nudge, nullptr);
  for (auto waited = step; state.show && !state.is_final && waited <= patience; waited += step) {
    if (const pid_t writer = state.writer) tgkill(getpid(), writer, SIGURG);
    state.ledger_came.wait_for(lock, step);
  }
  for (const std::string& path : state.leftovers) std::remove(path.c_str());
  remove_temporary_folders();
  if (state.show) {
    state.show(state.ledger ? &*state.ledger : nullptr);
  } else {
    say("interrupted");
  }
  std::signal(state.signal, SIG_DFL);
  std::raise(state.signal);
}

void take_ledger(const Ledger& ledger) {
  Shared& state = shared();
  std::unique_lock lock(state.mutex);
  state.ledger = ledger;
  if (!state.has_come) return;
  state.is_final = true;
  lock.unlock();
  state.ledger_came.notify_one();
  wait_for_the_end();
}

}  // namespace

void install() {
  sem_init(&shared().bell, 0, 0);
  try {
    std::thread(watch).detach();
  } catch (const std::system_error&) {
    return;  // The system allows no thread, so a signal ends the process at once.
  }
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, on_signal) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

Witness::Witness(Session& session, std::function<void(const Ledger*)> show) {
  const auto lock = hold_off();
  shared().show = std::move(show);
  set_watch(session, {&shared().has_come, take_ledger});
}

Witness::~Witness() {
  const auto lock = hold_off();
  shared().show = nullptr;
}

ssize_t write(int descriptor, std::string_view text) {
  Shared& state = shared();
  if (state.has_come && state.ender != std::this_thread::get_id()) {
    errno = ECANCELED;
    return -1;
  }
  state.writer = gettid();
  const ssize_t count = ::write(descriptor, text.data(), text.size());
  state.writer = 0;
  return count;
}

void remove_when_interrupted(std::string path) {
  const std::lock_guard lock(shared().mutex);
  shared().leftovers.push_back(std::move(path));
}

std::unique_lock<std::recursive_mutex> hold_off() {
  Shared& state = shared();
  std::unique_lock lock(state.mutex);
  if (!state.has_come || state.ender == std::this_thread::get_id()) return lock;
  state.is_final = true;
  lock.unlock();
  state.ledger_came.notify_one();
  wait_for_the_end();
}

}  // namespace tracedec::cli::interruption
