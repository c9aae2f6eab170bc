#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>

#include "formats/text/output.h"

namespace tracedec {

/// Keeps the last lines of each thread, and all gaps. Blank lines and those that start with a tab belong to
/// the line before them.
class LastLines {
 public:
  explicit LastLines(std::uint64_t count) : count_(count) {}
  LastLines(const LastLines&) = delete;
  LastLines& operator=(const LastLines&) = delete;

  Output& output() { return output_; }

  /// Whether these threads, and any others, have all their lines, with none from before `from_ns`.
  bool has_all(std::set<std::int32_t> tids, std::optional<std::uint64_t> from_ns);

  /// In the order in which they came.
  void write_to(const Sink& sink);

 private:
  struct Chunk {
    std::uint64_t number = 0;
    std::optional<std::uint64_t> time_ns{};
    std::string text{};
    std::uint64_t lines = 0;
  };
  struct Thread {
    std::optional<std::int32_t> tid;
    std::deque<Chunk> chunks;
    std::uint64_t lines = 0;
  };

  void add(std::string_view text);

  std::uint64_t count_;
  std::uint64_t chunks_seen_ = 0;
  LineOwner owner_;
  std::map<std::uint32_t, Thread> threads_;
  std::deque<Chunk> gaps_;
  Output output_{[this](std::string_view text) { return add(text), true; },
                 [this](const LineOwner& owner) { owner_ = owner; }};
};

}  // namespace tracedec
