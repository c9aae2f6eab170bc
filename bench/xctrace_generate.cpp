// Writes a Processor Trace export of a made-up program, in the way of xctrace: a value has an id where it
// first occurs, and is a reference after that. Its totals go to standard error.

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <map>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace {

constexpr std::uint64_t load_address = 0x104120000;
constexpr std::uint32_t functions = 4000;
constexpr std::uint32_t callees = 3;
constexpr std::uint32_t deepest = 10;
constexpr std::uint32_t threads = 4;
constexpr std::uint64_t tick_ns = 42;

std::uint64_t offset_of(std::uint32_t function) { return 0x4000 + std::uint64_t{function} * 0x100; }

/// A distinct stack.
struct Context {
  std::uint32_t function = 0;
  std::uint32_t depth = 1;
  std::uint32_t parent = 0;
  std::uint32_t site = 0;
  std::array<std::uint32_t, callees> children{};
  std::uint64_t id = 0;
};

struct Call {
  std::uint32_t context = 0;
  std::uint64_t start_ns = 0;
  std::uint64_t duration_ns = 0;
  std::uint64_t own_ns = 0;
  std::uint64_t instructions = 0;
};

class Generator {
 public:
  void write(std::uint64_t size) {
    add(R"(<?xml version="1.0"?>{0}<trace-query-result>{0}<node xpath='//trace-toc[1]/run[1]/data[1]/table[7]'>)"
        R"(<schema name="processor-trace-intervals">)",
        '\n');
    for (const char* column : {"start", "duration", "process", "thread", "depth", "name", "color",
                               "self-instructions", "self-cycles", "self-duration", "backtrace"})
      add("<col><mnemonic>{0}</mnemonic><name>{0}</name></col>", column);
    add("</schema>");
    for (std::uint64_t written = 0; written < size; text_.clear()) {
      calls_.clear();
      run(0);
      const auto thread = static_cast<std::uint32_t>(random_() % threads);
      for (const Call& call : calls_) add_row(call, thread);
      rows_ += calls_.size();
      written += std::fwrite(text_.data(), 1, text_.size(), stdout);
      if (std::ferror(stdout) != 0) return;
    }
    fmt::print("</node></trace-query-result>\n");
    fmt::print(stderr, "{} {} {} {}\n", rows_, instructions_, cycles_, last_id_);
  }

 private:
  std::uint32_t callee(std::uint32_t caller, std::uint32_t site) {
    if (contexts_[caller].children[site] == 0) {
      contexts_[caller].children[site] = static_cast<std::uint32_t>(contexts_.size());
      contexts_.push_back({(contexts_[caller].function * 31 + site * 977 + 1) % functions,
                           contexts_[caller].depth + 1, caller, site});
    }
    return contexts_[caller].children[site];
  }

  /// A third of the calls' own work fits within a tick, so that many start at the same time.
  void run(std::uint32_t context) {
    const std::size_t index = calls_.size();
    const std::uint64_t own_ns = random_() % 3 == 0 ? 0 : random_() % 5000 * tick_ns;
    calls_.push_back({context, now_ns_, 0, own_ns, own_ns * 3 + random_() % 100 + 1});
    for (std::uint64_t left = contexts_[context].depth < deepest ? random_() % 4 : 0; left > 0; --left)
      run(callee(context, static_cast<std::uint32_t>(random_() % callees)));
    now_ns_ += own_ns;
    calls_[index].duration_ns = std::max<std::uint64_t>(now_ns_ - calls_[index].start_ns, 1);
  }

  template <typename... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(fmt::appender(text_), format, std::forward<Arguments>(arguments)...);
  }

  /// Returns true if the element is new, and its start tag is yet to be closed.
  bool begin(std::string_view tag, std::uint64_t& id) {
    if (id != 0) {
      add(R"(<{} ref="{}"/>)", tag, id);
      return false;
    }
    add(R"(<{} id="{}")", tag, id = ++last_id_);
    return true;
  }

  /// Only a value's latest use in its slot is remembered, which makes for more ids than xctrace would write.
  void add_number(std::string_view tag, std::uint64_t value) {
    auto& slots = numbers_[tag];
    slots.resize(65521);
    auto& [known, id] = slots[value % slots.size()];
    if (std::exchange(known, value) != value) id = 0;
    if (begin(tag, id)) add(R"( fmt="{0}">{0}</{1}>)", value, tag);
  }

  void add_process() {
    if (!begin("process", process_)) return;
    add(R"x( fmt="program (42)">)x");
    add_number("pid", 42);
    add("</process>");
  }

  void add_frame(std::uint32_t function, std::uint32_t place) {
    if (!begin("frame", frames_[function][place])) return;
    add(R"x( name="app::Worker&lt;int&gt;::step{}(long)" addr="{:#x}">)x", function,
        load_address + offset_of(function) + std::uint64_t{place} * 0x20);
    if (begin("binary", binary_)) {
      add(R"( name="program" UUID="00000000-0000-0001-0000-000000000002" arch="arm64" load-addr="{:#x}")"
          R"( path="/Users/you/program"/>)",
          load_address);
    }
    add(R"(<source line="{}">)", function * 10 + place);
    if (begin("path", path_)) add(">/Users/you/program.cpp</path>");
    add("</source></frame>");
  }

  void add_location(std::uint32_t function) {
    if (!begin("text-location", locations_[function])) return;
    add(R"( fmt="app::Worker&lt;int&gt;::step{}(long)  program">)", function);
    if (begin("uuid", uuid_)) {
      add(">");
      add_number("eight-byte-array", 1);
      add_number("eight-byte-array", 2);
      add("</uuid>");
    }
    add_number("mach-o-vm-offset", offset_of(function));
    add("</text-location>");
  }

  void add_row(const Call& call, std::uint32_t thread) {
    Context& context = contexts_[call.context];
    const std::uint64_t cycles = call.instructions + call.own_ns / 7;
    instructions_ += call.instructions;
    cycles_ += cycles;
    add("<row>");
    add_number("start-time", call.start_ns);
    add_number("duration", call.duration_ns);
    add_process();
    if (begin("thread", threads_[thread])) {
      add(R"x( fmt="worker ({:#x}) (program, pid: 42)">)x", 420 + thread);
      add_number("tid", 420 + thread);
      add_process();
      add("</thread>");
    }
    add_number("layout-id", context.depth);
    add_location(context.function);
    if (begin("event-concept", color_)) add(R"( fmt="Blue">Blue</event-concept>)");
    add_number("uint64", call.instructions);
    add_number("uint64", cycles);
    call.own_ns > 0 ? add_number("duration", call.own_ns) : add("<sentinel/>");
    if (begin("text-backtrace", context.id)) {
      add(">");
      add_frame(context.function, 0);
      for (const Context* at = &context; at->depth > 1; at = &contexts_[at->parent])
        add_frame(contexts_[at->parent].function, at->site + 1);
      add("</text-backtrace>");
    }
    add("</row>\n");
  }

  std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same file each time
  fmt::memory_buffer text_;
  std::vector<Context> contexts_{Context{}};
  std::vector<Call> calls_;
  std::uint64_t now_ns_ = 742587750;
  std::uint64_t rows_ = 0, instructions_ = 0, cycles_ = 0;

  std::uint64_t last_id_ = 0, process_ = 0, binary_ = 0, path_ = 0, uuid_ = 0, color_ = 0;
  std::array<std::uint64_t, threads> threads_{};
  std::array<std::uint64_t, functions> locations_{};
  std::array<std::array<std::uint64_t, callees + 1>, functions> frames_{};
  std::map<std::string_view, std::vector<std::pair<std::uint64_t, std::uint64_t>>> numbers_;
};

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) {
    std::fputs("usage: xctrace-generate MEGABYTES >FILE\n", stderr);
    return 2;
  }
  Generator().write(std::strtoull(arguments[1], nullptr, 10) * 1000000);
  return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
