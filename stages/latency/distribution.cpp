#include "stages/latency/distribution.h"

#include <algorithm>
#include <cmath>

namespace tracedec {
namespace {

/// Up to ten, each as many times as wide as the one before.
std::vector<Latency::Bin> bins_between(std::uint64_t min, std::uint64_t max) {
  constexpr int count = 10;
  const double start = static_cast<double>(min) + 1;
  const double ratio = (static_cast<double>(max) + 2) / start;
  std::vector<Latency::Bin> bins{{min, max}};
  for (int i = 1; i < count; ++i) {
    const auto edge = static_cast<std::uint64_t>(start * std::pow(ratio, 1.0 * i / count) - 0.5);
    if (edge <= bins.back().from || edge > max) continue;
    bins.back().to = edge - 1;
    bins.push_back({edge, max});
  }
  return bins;
}

}  // namespace

void Distribution::add(const Distribution& other) {
  for (std::uint64_t amount = 0; amount < other.small_.size(); ++amount) add(amount, other.small_[amount]);
  for (const auto& [amount, calls] : other.large_) add(amount, calls);
  cut_ += other.cut_;
  open_ += other.open_;
}

Latency Distribution::summary() const {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> amounts(large_.begin(), large_.end());
  for (std::uint64_t amount = 0; amount < small_.size(); ++amount) {
    if (small_[amount] > 0) amounts.emplace_back(amount, small_[amount]);
  }
  Latency latency{.cut = cut_, .open = open_};
  if (amounts.empty()) return latency;
  std::ranges::sort(amounts);
  for (const auto& [amount, calls] : amounts) latency.calls += calls;
  latency.min = amounts.front().first;
  latency.max = amounts.back().first;
  latency.histogram = bins_between(latency.min, latency.max);

  std::uint64_t shorter = 0;
  auto bin = latency.histogram.begin();
  for (const auto& [amount, calls] : amounts) {
    if (2 * shorter < latency.calls) latency.median = amount;
    if (100 * shorter < 99 * latency.calls) latency.p99 = amount;
    shorter += calls;
    latency.total += amount * calls;
    while (bin->to < amount) ++bin;
    bin->calls += calls;
  }
  return latency;
}

}  // namespace tracedec
