#include "cli/progress.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include <fmt/core.h>

namespace tracedec::cli {

std::string progress_line(std::uint64_t done, std::uint64_t total, std::chrono::duration<double> elapsed) {
  constexpr std::size_t width = 30;
  const double share = std::clamp(
      static_cast<double>(done) / static_cast<double>(std::max<std::uint64_t>(total, 1)), 1e-6, 1.0);
  const double mebibytes_a_second = static_cast<double>(done) / (1 << 20) / elapsed.count();
  const auto left = static_cast<std::uint64_t>(std::ceil(elapsed.count() * (1 - share) / share));
  const std::string bar(static_cast<std::size_t>(share * width), '=');
  return fmt::format("[{:<{}}] {:3.0f}%  {:.1f} MiB/s  {}:{:02} left", bar, width, std::floor(100 * share),
                     mebibytes_a_second, left / 60, left % 60);
}

void ProgressBar::update(std::uint64_t done, std::uint64_t total) {
  const Clock::time_point now = Clock::now();
  if (now < next_drawing_) return;
  next_drawing_ = now + std::chrono::milliseconds(100);
  visible_ = true;
  std::fputs(fmt::format("\r{}\033[K", progress_line(done, total, now - start_)).c_str(), stderr);
}

void ProgressBar::erase() {
  if (std::exchange(visible_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace tracedec::cli
