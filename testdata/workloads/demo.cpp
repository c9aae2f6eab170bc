// The program of the committed recordings. It uses no library, so they hold the project's own code alone,
// and it builds for x86-64, i386 and AArch64. Usage: demo [ROUNDS]

namespace demo {

using Size = __SIZE_TYPE__;

// NOLINTBEGIN(modernize-avoid-c-arrays): there is no standard library here.
template <typename Item, Size Count>
struct Array {
  Item& operator[](Size index) { return items[index]; }
  const Item& operator[](Size index) const { return items[index]; }
  static constexpr Size size() { return Count; }
  Item items[Count];
};
// NOLINTEND(modernize-avoid-c-arrays)

#if defined(__aarch64__)
enum class Call : unsigned char { write = 64, exit = 93 };

inline void system_call(Call call, Size first, const void* second, Size third) {
  asm volatile("mov x8, %0; mov x0, %1; mov x1, %2; mov x2, %3; svc #0"
               :
               : "r"(static_cast<Size>(call)), "r"(first), "r"(second), "r"(third)
               : "x0", "x1", "x2", "x8", "memory");
}

// An ISB is no branch, yet it has an atom.
asm(".globl _start; .type _start, %function; _start: mov x0, sp; isb; bl start; .size _start, . - _start");
#elif defined(__x86_64__)
enum class Call : unsigned char { write = 1, exit = 60 };

inline void system_call(Call call, Size first, const void* second, Size third) {
  auto number = static_cast<Size>(call);
  asm volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
}

asm(".globl _start; .type _start, @function; _start: mov %rsp, %rdi; call start; .size _start, . - _start");
#else
enum class Call : unsigned char { write = 4, exit = 1 };

inline void system_call(Call call, Size first, const void* second, Size third) {
  auto number = static_cast<Size>(call);
  asm volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
}

// The first call only fetches its own address, as old 32-bit code does. It never returns.
asm(".globl _start; .type _start, @function; _start: call 1f; 1: pop %eax; push %esp; call start;"
    ".size _start, . - _start");
#endif

template <typename Object>
inline void clear(Object& object) {
#ifdef __aarch64__
  for (auto& item : object.items) item = {};
#else
  void* bytes = &object;
  Size count = sizeof object;
  asm("rep stosb" : "=m"(object), "+D"(bytes), "+c"(count) : "a"(0));
#endif
}

[[gnu::noinline]] void print(unsigned number) {
  Array<char, 12> text;
  Size first = text.size();
  text[--first] = '\n';
  do {
    text[--first] = static_cast<char>('0' + number % 10);
    number /= 10;
  } while (number != 0);
  system_call(Call::write, 1, &text[first], text.size() - first);
}

class Random {
 public:
  unsigned below(unsigned limit) {
    state_ = state_ * 1664525 + 1013904223;
    return (state_ >> 8) % limit;
  }

 private:
  unsigned state_ = 1;
};

[[gnu::noinline]] unsigned count_primes(unsigned limit) {
  Array<bool, 512> composite;
  clear(composite);
  unsigned count = 0;
  for (unsigned number = 2; number < limit; ++number) {
    if (composite[number]) continue;
    ++count;
    for (unsigned multiple = number * number; multiple < limit; multiple += number)
      composite[multiple] = true;
  }
  return count;
}

using Numbers = Array<unsigned, 48>;
using Order = bool (*)(unsigned, unsigned);

bool ascending(unsigned left, unsigned right) { return left < right; }
bool by_last_digit(unsigned left, unsigned right) { return left % 10 < right % 10; }

inline void swap(unsigned& left, unsigned& right) {
  const unsigned kept = left;
  left = right;
  right = kept;
}

inline Size partition(Numbers& numbers, Size begin, Size end, Order before) {
  Size split = begin;
  for (Size i = begin; i + 1 < end; ++i) {
    if (before(numbers[i], numbers[end - 1])) swap(numbers[i], numbers[split++]);
  }
  swap(numbers[split], numbers[end - 1]);
  return split;
}

[[gnu::noinline]] void quicksort(Numbers& numbers, Size begin, Size end, Order before) {
  if (end - begin < 2) return;
  const Size split = partition(numbers, begin, end, before);
  quicksort(numbers, begin, split, before);
  quicksort(numbers, split + 1, end, before);
}

[[gnu::noinline]] unsigned median(Random& random) {
  Numbers numbers;
  for (unsigned& number : numbers.items) number = random.below(1000);
  quicksort(numbers, 0, numbers.size(), random.below(2) == 0 ? ascending : by_last_digit);
  return numbers[numbers.size() / 2];
}

/// From 27 it recurses 111 deep, which is more than the hardware's return stack holds.
[[gnu::noinline]] unsigned collatz_peak(unsigned number) {
  if (number == 1) return 1;
  const unsigned later = collatz_peak(number % 2 == 0 ? number / 2 : 3 * number + 1);
  return later > number ? later : number;
}

/// The switch becomes a jump table.
[[gnu::noinline]] unsigned scramble(Random& random, unsigned value) {
  for (int i = 0; i < 100; ++i) {
    switch (random.below(7)) {
      case 0: value += 17; break;
      case 1: value ^= value >> 3; break;
      case 2: value *= 5; break;
      case 3: value = ~value; break;
      case 4: value -= random.below(100); break;
      case 5: value = value << 7 | value >> 25; break;
      default: value /= 3; break;
    }
  }
  return value;
}

inline unsigned parse(const char* digits) {
  unsigned number = 0;
  while (*digits != 0) number = 10 * number + (*digits++ - '0');
  return number;
}

[[gnu::noinline]] void run(unsigned rounds) {
  Random random;
  for (unsigned round = 0; round < rounds; ++round) {
    print(count_primes(100 + random.below(400)));
    print(median(random));
    print(collatz_peak(27 + round % 500));
    print(scramble(random, round));
  }
}

/// What the kernel leaves on the stack of a new process.
struct Arguments {
  Size count;
  Array<const char*, 2> words;
};

}  // namespace demo

extern "C" void start(const demo::Arguments& arguments) {
  demo::run(arguments.count > 1 ? demo::parse(arguments.words[1]) : 1);
  demo::system_call(demo::Call::exit, 0, nullptr, 0);
}
