#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace tracedec::cli {

/// A bar with the share done, the rate and the time left.
std::string progress_line(std::uint64_t done, std::uint64_t total, std::chrono::duration<double> elapsed);

/// Keeps that bar on the last line of standard error, once a run has taken long enough to need one.
class ProgressBar {
 public:
  void update(std::uint64_t done, std::uint64_t total);
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  Clock::time_point next_drawing_ = start_ + std::chrono::milliseconds(200);
  bool visible_ = false;
};

}  // namespace tracedec::cli
