// Every way to leave a function other than by returning from it. At each check, the C library's own unwinder
// writes down the true stack. Usage: detours FILE [ROUNDS]

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include <execinfo.h>
#include <ucontext.h>

#ifdef __clang__
#define OUT_OF_LINE __attribute__((noinline, optnone))
#define OPTIMISED __attribute__((noinline))
#else
#define OUT_OF_LINE __attribute__((noipa))
#define OPTIMISED __attribute__((noipa))
#endif

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names
extern "C" const char __executable_start, __etext;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace detours {

std::FILE* truth;
volatile int sink;

OPTIMISED void mark() { asm volatile(""); }

/// Writes a line: the label, then the program's own return addresses, as offsets.
OUT_OF_LINE void check(const char* label) {
  std::array<void*, 256> frames{};
  const int count = backtrace(frames.data(), frames.size());
  std::fputs(label, truth);
  for (int i = 1; i < count; ++i) {
    const char* address = static_cast<const char*>(frames[i]);
    if (address > &__executable_start && address < &__etext)
      std::fprintf(truth, " %tx", address - &__executable_start);
  }
  std::fputc('\n', truth);
  mark();
  sink = 0;
}

/// Each caller then has an inlined frame, and no call to it is a tail call.
[[gnu::always_inline]] inline void check_here(const char* label) {
  check(label);
  sink = 1;
}

// Tail calls and recursion

OPTIMISED void pong(int left);
OPTIMISED void ping(int left) {
  if (left == 0) return check_here("tail-call");
  pong(left - 1);
}
void (*volatile ping_pointer)(int) = ping;
void pong(int left) { ping_pointer(left); }

OUT_OF_LINE void recurse(int depth) {
  if (depth > 0) recurse(depth - 1);
  if (depth % 40 == 0) check_here("recursion");
}

/// With retpolines, the jump to a case goes through a thunk.
OPTIMISED void choose(int depth) {
  switch (depth) {
    case 0: check_here("switch"); break;
    case 1: choose(0); break;
    case 2: choose(1), choose(7); break;
    case 3: choose(8), choose(2); break;
    case 4: choose(3), check_here("switch"); break;
    case 5: choose(9), choose(4), choose(10); break;
    default: break;
  }
  sink = depth;
}

// longjmp, to a frame that is not the innermost of its function

std::jmp_buf escape;

OUT_OF_LINE void jump_out(int depth) {
  if (depth == 3 && setjmp(escape) != 0) return check_here("longjmp");
  if (depth == 0) std::longjmp(escape, 1);
  jump_out(depth - 1);
  check_here("after-longjmp");
}

// Exceptions, likewise

struct Cleanup {
  ~Cleanup() { check_here("cleanup"); }
};

OUT_OF_LINE void throw_out(int depth) {
  if (depth == 0) throw std::runtime_error("out");
  if (depth == 2) {
    const Cleanup cleanup;
    throw_out(depth - 1);
  } else if (depth == 4) {
    try {
      throw_out(depth - 1);
    } catch (const std::exception&) {
      check_here("catch");
    }
  } else {
    throw_out(depth - 1);
  }
  check_here("after-catch");
}

// Signals

sigjmp_buf signal_escape;

#ifdef __x86_64__
__attribute__((force_align_arg_pointer))  // qemu 7.2 misaligns a handler's stack.
#endif
OUT_OF_LINE void
on_signal(int number) {
  check_here("signal-handler");
  if (number == SIGUSR1) std::raise(SIGUSR2);
  if (number == SIGALRM) siglongjmp(signal_escape, 1);
  check_here("signal-handler");
}

#ifdef __aarch64__
// qemu's own way back from a handler is code in no file, which cannot be recorded.
asm(".pushsection .text.restore, \"ax\"; nop; .globl end_handler; end_handler: mov x8, #139; svc #0; "
    ".popsection");
extern "C" void end_handler();
#endif

OUT_OF_LINE void take_signals() {
  struct sigaction action{};
  action.sa_handler = on_signal;
#ifdef __aarch64__
  action.sa_flags = 0x04000000;  // SA_RESTORER
  action.sa_restorer = end_handler;
#endif
  for (const int number : {SIGUSR1, SIGUSR2, SIGALRM}) sigaction(number, &action, nullptr);
  std::raise(SIGUSR1);
  check_here("after-signal");
  if (sigsetjmp(signal_escape, 1) == 0) std::raise(SIGALRM);
  check_here("after-signal");
}

// Fibers that all switch at one call, and are not resumed in the order in which they stopped

struct Fiber {
  ucontext_t context;
  std::array<char, 256 * 1024> stack;
};
std::array<Fiber, 4> fibers;  // The first is the scheduler.
std::size_t running;

OUT_OF_LINE void switch_to(std::size_t next) {
  const std::size_t last = running;
  running = next;
  swapcontext(&fibers[last].context, &fibers[next].context);
  check_here("fiber");
}

template <int Owner>
OUT_OF_LINE void work(int depth) {
  if (depth > 0) work<Owner>(depth - 1);
  switch_to(0);
  check_here("fiber");
}

OUT_OF_LINE void first_fiber() { work<1>(2), running = 0; }
OUT_OF_LINE void second_fiber() { switch_to(0), work<2>(1), running = 0; }
OUT_OF_LINE void third_fiber() {
  jump_out(3), work<3>(0), switch_to(0), throw_out(4), work<3>(0), running = 0;
}

OUT_OF_LINE void schedule() {
  std::size_t next = 1;
  for (void (*body)() : {first_fiber, second_fiber, third_fiber}) {
    Fiber& fiber = fibers[next++];
    getcontext(&fiber.context);
    fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
    fiber.context.uc_link = &fibers[0].context;
    makecontext(&fiber.context, body, 0);
  }
  for (const std::size_t turn : {1, 2, 3, 3, 1, 2, 2, 3, 1, 3, 2, 1}) switch_to(turn);
  check_here("after-fibers");
}

}  // namespace detours

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): throw_out catches its own
  using namespace detours;
  truth = argc > 1 ? std::fopen(argv[1], "w") : nullptr;
  if (truth == nullptr) return 2;
  for (int round = argc > 2 ? std::atoi(argv[2]) : 1; round > 0; --round) {
    ping(5);
    recurse(80);
    choose(5);
    jump_out(5);
    throw_out(6);
    take_signals();
    schedule();
    check_here("main");
  }
  return std::fclose(truth);
}
