#pragma once

#include "stages/sampled/locator.h"

namespace tracedec::sampled {

inline Weights weights_of(const Located& sample) {
  if (sample.recorded.weights != nullptr) return *sample.recorded.weights;
  Weights weights;
  weights.add(Weight::samples, 1);
  weights.add(counter_weight(sample.recorded.event), sample.recorded.period);
  if (sample.event.measures) weights.add(*sample.event.measures, sample.recorded.period);
  return weights;
}

inline Measures measures_of(const SampleSource& source) {
  if (source.measures) return *source.measures;
  Measures measures{.common = {Weight::samples}};
  for (const SampledEvent& event : source.events) {
    measures.counters.push_back(event.name);
    if (event.measures) measures.common.insert(*event.measures);
  }
  return measures;
}

}  // namespace tracedec::sampled
