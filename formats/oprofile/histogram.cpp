#include "formats/oprofile/histogram.h"

#include <algorithm>

#include <fmt/core.h>

namespace tracedec::oprofile {
namespace {

template <typename Item>
std::uint32_t index_in(std::vector<Item>& items, const Item& item) {
  const auto index = static_cast<std::uint32_t>(std::ranges::find(items, item) - items.begin());
  if (index == items.size()) items.push_back(item);
  return index;
}

}  // namespace

std::uint32_t Histogram::event(const std::string& name, std::uint64_t unit_mask, std::uint64_t period) {
  const std::string counter = unit_mask != 0 ? fmt::format("{}:{:#x}", name, unit_mask) : name;
  return index_in(events_, {index_in(counters_, counter), std::max<std::uint64_t>(period, 1)});
}

void Histogram::add(const Key& key, const RecordedPlace& place, std::uint64_t samples) {
  if (samples > 0) samples_.push_back({key, {&place}, samples});
}

void Histogram::add_arc(const Key& key, const RecordedPlace& caller, const RecordedPlace& callee,
                        std::uint64_t samples) {
  if (samples > 0) arcs_.push_back({key, {&callee, &caller}, samples});
}

void Histogram::visit(const std::vector<Entry>& entries, const SampleSource::Visitor& visitor) const {
  for (const auto& [key, places, samples] : entries) {
    const auto [counter, period] = events_[key.event];
    Weights weights;
    weights.add(Weight::samples, samples);
    weights.add(counter_weight(counter), samples * period);
    visitor({.cpu = key.cpu,
             .pid = key.pid,
             .tid = key.tid,
             .event = counter,
             .period = samples * period,
             .places = places,
             .comm = key.comm,
             .weights = &weights});
  }
}

void Histogram::move_to(Recording& recording) && {
  SampleSource& source = recording.sample_source;
  for (const Entry& entry : samples_) recording.samples += entry.samples;
  for (const std::string& counter : counters_) source.events.push_back({counter});
  for (const auto& [counter, period] : events_)
    recording.events.push_back(fmt::format("{}, one sample in {}", counters_[counter], period));
  source.measures = Measures{.common = {Weight::samples}, .counters = counters_};
  if (!arcs_.empty()) recording.facts.emplace_back("call_arcs", std::to_string(arcs_.size()));

  const auto self = std::make_shared<Histogram>(std::move(*this));
  source.for_each = [self](const SampleSource::Visitor& visitor) { self->visit(self->samples_, visitor); };
  source.for_each_arc = [self](const SampleSource::Visitor& visitor) { self->visit(self->arcs_, visitor); };
}

void add_kernel(Sideband& sideband) {
  constexpr std::uint64_t lowest = 0x8000'0000;  // On a 32-bit machine.
  if (!sideband.mappings.empty()) return;
  sideband.mappings.push_back(
      {.start = lowest, .size = no_address - lowest, .path = std::string(kernel_image), .kernel = true});
}

}  // namespace tracedec::oprofile
