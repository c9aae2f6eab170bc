#include "formats/perf/sample_source.h"

#include <algorithm>
#include <utility>

#include "formats/cursor.h"
#include "formats/perf/record_scanner.h"

namespace tracedec::perf {
namespace {

/// A call chain has a part for the kernel and one for the program, each after a mark. The first address of a
/// part is where execution was, and the others are where calls return to.
void read_stack(const Sample& sample, bool in_kernel, std::vector<std::uint64_t>& stack) {
  stack.clear();
  bool is_return = false;
  bool is_user = false;
  for (Cursor chain(sample.call_chain); !chain.rest().empty();) {
    const std::uint64_t address = chain.u64();
    if (address >= lowest_mark) {
      is_return = false;
      is_user = address == user_mark;
      // With --user-callchains, the kernel has no part.
      if (is_user && in_kernel && stack.empty()) stack.push_back(0);
    } else if (address != 0 && (!is_return || !is_user || sample.branch_calls.empty())) {
      stack.push_back(std::exchange(is_return, true) ? address - 1 : address);
    }
  }
  // With precise events, the chain begins at the interrupt, which comes a little later.
  if (stack.empty()) stack.push_back(0);
  stack.front() = sample.ip.value_or(stack.front());
  for (Cursor entries(sample.branch_calls); !entries.rest().empty(); entries.skip(16))
    stack.push_back(entries.u64());
}

}  // namespace

SampleSource make_sample_source(const Parts& parts, const Events& events,
                                const std::vector<std::string>& names, const std::set<std::size_t>& sampled,
                                bool timed) {
  SampleSource source;
  std::vector<std::uint32_t> numbers(names.size());
  bool copies_stacks = false;
  for (const std::size_t event : sampled) {
    const Attr& attr = events.attrs()[event];
    const auto namesake = std::ranges::find(source.events, names[event], &SampledEvent::name);
    numbers[event] = static_cast<std::uint32_t>(namesake - source.events.begin());
    if (namesake == source.events.end())
      source.events.push_back({names[event], measure_of(attr, names[event])});
    copies_stacks = copies_stacks || attr.samples(sampled::stack_user);
  }
  if (copies_stacks) {
    source.warnings.emplace_back(
        "the copies of stacks that --call-graph dwarf records are not unwound, so samples lack their "
        "callers; record with --call-graph fp or lbr");
  }

  source.for_each = [=](const SampleSource::Visitor& visit) {
    std::vector<std::uint64_t> stack;
    for (const FileHeader& part : parts.headers) {
      RecordScanner scanner(*parts.file, part, events);
      while (const auto record = scanner.next()) {
        const auto sample =
            record->header.type() == RecordType::sample ? events.sample(record->body) : std::nullopt;
        if (!sample || !sampled.contains(sample->event)) continue;
        read_stack(*sample, record->header.from_kernel(), stack);
        const Origin& origin = sample->origin;
        visit({.moment = timed ? origin.time_ns.value_or(0) : record->offset,
               .time_ns = origin.time_ns,
               .cpu = origin.cpu,
               .pid = origin.pid,
               .tid = origin.tid,
               .event = numbers[sample->event],
               .period = sample->period,
               .in_guest = record->header.from_guest(),
               .stack = stack});
      }
    }
  };
  return source;
}

}  // namespace tracedec::perf
