#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/files.h"

namespace tracedec::apple {

/// A row of Processor Trace. Fields that are no numbers are indices into `Values`.
struct Interval {
  enum class Kind : std::uint8_t { call, gap, damage, truncation };

  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint64_t instructions = 0;  ///< For all but a call: its offset in the file.
  std::uint64_t cycles = 0;
  std::uint64_t stack = 0;
  std::uint32_t thread = 0;
  std::uint32_t location = 0;  ///< For all but a call: the text that describes it.
  std::int32_t depth = 0;
  std::uint16_t run = 0;
  Kind kind{};
  bool has_depth = false;
};

/// Puts any number of intervals in order of their start. All but the last `run_length` wait in a temporary
/// file, or in memory if there can be none.
class IntervalSorter {
 public:
  explicit IntervalSorter(std::size_t run_length = 1 << 18) : run_length_(run_length) {}

  void add(const Interval& interval) {
    if (latest_.size() == run_length_) put_away();
    latest_.push_back(interval);
  }

  /// Until `visit` returns false. Equal starts keep their order. False if the temporary file failed.
  bool for_each(const std::function<bool(const Interval&)>& visit);

 private:
  struct Run {
    std::uint64_t offset = 0;
    std::vector<Interval> in_memory{};
  };

  void put_away();

  std::size_t run_length_;
  std::vector<Interval> latest_;
  std::vector<Run> runs_;
  std::shared_ptr<Spool> spool_;
  bool can_spool_ = true;
};

}  // namespace tracedec::apple
