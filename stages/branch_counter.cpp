#include "stages/branch_counter.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace tracedec {
namespace {

bool breaks_flow(EventKind kind) {
  return kind == EventKind::trace_on || kind == EventKind::trace_off || kind == EventKind::interrupt ||
         kind == EventKind::gap;
}

bool may_fall_through(const Block& block) {
  return block.branch == Branch::none || block.branch == Branch::conditional || is_aarch32(block.isa);
}

/// A compiler knows nothing of the ways into and out of the kernel. The return from a page fault at a
/// function's first instruction would even pass for a call.
bool makes_edge(Branch branch) {
  return branch != Branch::none && branch != Branch::far_call && branch != Branch::far_return;
}

}  // namespace

bool BranchCounter::consume(const Batch& batch) {
  Thread& thread = threads_[batch.thread];
  std::size_t done = 0;
  for (const Event& event : batch.events) {
    if (!breaks_flow(event.kind)) continue;
    const bool follows_block = event.position > done;
    follow(thread, batch, std::exchange(done, event.position), event.position);
    if (follows_block || (!is_empty(thread.run) && thread.next_ip == no_address))
      lead_to(thread, batch, event.kind != EventKind::trace_on ? event.ip : no_address);
    stop(thread);
    if (event.kind == EventKind::gap && !lacks_code(batch.gaps[event.value].cause))
      thread.has_lost_trace = true;
  }
  if (done < batch.blocks.size()) {
    follow(thread, batch, done, batch.blocks.size());
    lead_to(thread, batch, batch.next_ip);
  }
  return true;
}

void BranchCounter::take_over(std::uint32_t thread, std::uint64_t ip) {
  stop(threads_[thread]);
  threads_[thread] = {.next_ip = ip};
}

void BranchCounter::follow(Thread& thread, const Batch& batch, std::size_t first, std::size_t end) {
  if (first == end) return;
  resume(thread, batch.address(batch.blocks[first]), batch.blocks[first]);
  RunId run = thread.run;
  for (const BlockId id : batch.blocks.subspan(first, end - first)) {
    Step& step = steps_.at(run, id);
    ++step.count;
    run = step.next != fresh ? step.next : add_step(run, id);
  }
  thread.run = run;
}

/// Goes on with the thread's run only if that led here.
void BranchCounter::resume(Thread& thread, std::uint64_t ip, BlockId id) {
  const bool has_lost_trace = std::exchange(thread.has_lost_trace, false);
  if (ip == thread.next_ip && !has_lost_trace) return;
  stop(thread);
  thread.run = has_lost_trace ? fresh : returned;
  if (!has_lost_trace) ++arrivals_[{file_of_(table_[id].image), table_[id].offset}];
}

void BranchCounter::lead_to(Thread& thread, const Batch& batch, std::uint64_t ip) {
  thread.next_ip = ip;
  thread.next.reset();
  if (ip == no_address) return;
  const auto mapping = batch.space->find(ip);
  thread.next = mapping ? Place{file_of_(mapping->image), mapping->offset_of(ip)} : Place{};
}

void BranchCounter::stop(Thread& thread) {
  if (is_empty(thread.run)) return;
  Run& run = runs_[thread.run];
  ++run.ends;
  ++stops_[{thread.run, thread.next}];
  thread.run = table_[run.last].branch == Branch::ret ? returned : fresh;
}

[[gnu::noinline]] BranchCounter::RunId BranchCounter::add_step(RunId run, BlockId id) {
  const Block& block = table_[id];
  const ImageId file = file_of_(block.image);
  RunId next = fresh;
  if (!is_empty(run) && is_taken(runs_[run], {file, block.offset})) {
    const RunId start = table_[runs_[run].last].branch == Branch::ret ? returned : fresh;
    next = steps_.at(start, id).next;
    if (next == fresh) next = add_step(start, id);
  } else {
    const Run before = runs_[run];
    next = static_cast<RunId>(runs_.size());
    runs_.push_back({run, id, file, is_empty(run) ? block.offset : before.first_offset,
                     before.instructions + block.lengths.size(), before.follows_return});
  }
  return steps_.at(run, id).next = next;
}

bool BranchCounter::is_taken(const Run& run, Place next) const {
  const Block& block = table_[run.last];
  return !may_fall_through(block) || next != Place{run.file, block.offset + block.size};
}

void BranchCounter::finish() {
  for (Thread& thread : threads_) stop(thread);
  steps_.for_each([&](RunId run, BlockId /*id*/, const Step& step) {
    if (!is_empty(run) && runs_[step.next].before != run) runs_[run].ends += step.count;
  });
}

std::map<ImageId, std::uint64_t> BranchCounter::instructions_by_file() const {
  std::map<ImageId, std::uint64_t> instructions;
  for (const Run& run : runs_) {
    if (run.ends > 0) instructions[run.file] += run.ends * run.instructions;
  }
  return instructions;
}

/// A run that falls into the next function is cut there, or its consumers would drop it.
void BranchCounter::add_range(const Run& run, Symbols& symbols, BranchCounts& counts) const {
  const Block& last = table_[run.last];
  BranchCounts::Range range{run.first_offset, last_address(last, last.offset), run.follows_return};
  const Function* function = &symbols.function_at(run.file, range.last);
  const bool crosses = function != &symbols.function_at(run.file, range.first);
  for (const Run* part = &run; crosses && part->instructions > 0; part = &runs_[part->before]) {
    const Block& block = table_[part->last];
    std::uint64_t offset = block.offset + block.size;
    for (const std::uint8_t length : block.lengths | std::views::reverse) {
      offset -= length;
      const Function* owner = &symbols.function_at(run.file, offset);
      if (std::exchange(function, owner) == owner) continue;
      counts.ranges[{offset + length, range.last}] += run.ends;
      range.last = offset;
    }
  }
  counts.ranges[range] += run.ends;
}

void BranchCounter::add_edge(const Run& run, Place next, std::uint64_t count, ImageId file,
                             BranchCounts& counts) const {
  const Block& block = table_[run.last];
  const BranchCounts::Edge edge{run.file == file ? last_address(block, block.offset) : BranchCounts::outside,
                                next.file == file ? next.offset : BranchCounts::outside, block.branch};
  const bool touches_file = edge.from != BranchCounts::outside || edge.to != BranchCounts::outside;
  if (touches_file && makes_edge(block.branch) && is_taken(run, next)) counts.edges[edge] += count;
}

BranchCounts BranchCounter::counts_of(ImageId file, Symbols& symbols) const {
  BranchCounts counts;
  for (const Run& run : runs_) {
    if (run.file == file && run.ends > 0) add_range(run, symbols, counts);
  }
  steps_.for_each([&](RunId run, BlockId id, const Step& step) {
    if (!is_empty(run))
      add_edge(runs_[run], {runs_[step.next].file, table_[id].offset}, step.count, file, counts);
  });
  for (const auto& [key, count] : stops_) {
    const auto& [id, next] = key;
    const Run& run = runs_[id];
    const Block& block = table_[run.last];
    if (next) {
      add_edge(run, *next, count, file, counts);
    } else if (run.file == file && block.branch == Branch::conditional) {
      counts.undecided[last_address(block, block.offset)] += count;
    }
  }
  for (const auto& [place, count] : arrivals_) {
    if (place.file == file && symbols.function_at(file, place.offset).entry == place.offset)
      counts.edges[{BranchCounts::outside, place.offset}] += count;
  }
  return counts;
}

}  // namespace tracedec
