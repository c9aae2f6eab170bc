#pragma once

#include "core/recording.h"
#include "formats/apple/tables.h"
#include "formats/apple/toc.h"

namespace tracedec::apple {

/// The rows of time-profile, cpu-profile, counters-profile or time-sample tables.
class SampleTables {
 public:
  void begin(const Table& table);
  /// False if it makes no sense.
  bool add(std::span<const Cell> cells, const Values& values);

  bool empty() const { return rows_.empty(); }

  /// Makes them the recording's samples.
  void move_into(Recording& recording, const std::shared_ptr<const Values>& values,
                 const CounterNamer& namer);

  struct Row {
    std::uint64_t time_ns;
    std::uint64_t weight;
    std::uint64_t kernel_stack;
    std::uint64_t stack;
    std::uint64_t counts;
    std::uint32_t thread;
    std::int32_t pid;
    std::int32_t cpu;
    std::uint32_t table;
    std::uint32_t kind;  ///< The text that a time-sample has for what took it.
  };

 private:
  struct Columns {
    std::size_t time, thread, process, core, weight, kernel_stack, stack, counts, kind;
  };

  Columns columns_{};
  std::vector<CounterTable> tables_;
  std::deque<Row> rows_;
};

}  // namespace tracedec::apple
