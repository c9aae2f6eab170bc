#include "generator/pt_encoder.h"

namespace tracedec::generator {

namespace {

constexpr std::size_t return_stack_depth = 64;
constexpr std::uint64_t ticks_per_mtc = clock::ticks_per_crystal_tick << PtOptions::mtc_period;

}  // namespace

void PtEncoder::enter(std::uint64_t ip) {
  if (!in_user_mode_) mode_ = next_mode_;
  if (loss_ == Loss::none) {
    if (sync_due_ || taken_bytes_ + size() - last_sync_offset_ >= options_.psb_period) write_sync(ip);
    if (!in_user_mode_) timed_packet().mode_exec(mode_).tip_pge(ip);
  }
  in_user_mode_ = true;
}

void PtEncoder::execute(const Step& step) {
  enter(step.ip);
  if (loss_ == Loss::none) encode_branch(step);
  if (step.branch == Branch::far) mode_ = next_mode_;
  in_user_mode_ = step.branch != Branch::system_call;
  next_ip_ = step.next;
}

void PtEncoder::interrupt() {
  if (in_user_mode_ && loss_ == Loss::none) timed_packet().fup(next_ip_).tip_pgd();
  in_user_mode_ = false;
}

void PtEncoder::leave_filter(const Step& step) {
  enter(step.ip);
  timed_packet().tip_pgd(step.next);
  returns_.clear();
  in_user_mode_ = false;
}

void PtEncoder::elapse(std::uint64_t cycles) {
  const std::uint64_t until = now_ + cycles;
  const bool started = in_user_mode_ || !sync_due_;
  if (options_.mtc && started && loss_ == Loss::none) {
    for (std::uint64_t count = now_ / ticks_per_mtc + 1; count * ticks_per_mtc <= until; ++count) {
      now_ = count * ticks_per_mtc;
      timed_packet().mtc(count);
    }
  }
  now_ = until;
}

void PtEncoder::restart_at(std::uint64_t tick) {
  now_ = cycles_written_until_ = tick;
  if (!sync_due_ && loss_ == Loss::none) write_time();
}

void PtEncoder::begin_loss(Loss loss) {
  flush();
  returns_.clear();
  loss_ = loss;
}

void PtEncoder::recover() {
  if (loss_ == Loss::overflow) {
    packets_.ovf();
    if (in_user_mode_) packets_.fup(next_ip_);
  } else if (loss_ == Loss::buffer_full) {
    // It is the kernel that switches tracing back on.
    in_user_mode_ = false;
    sync_due_ = true;
  }
  cycles_written_until_ = now_;
  loss_ = Loss::none;
}

Bytes PtEncoder::take() {
  flush();
  taken_bytes_ += size();
  return packets_.take();
}

void PtEncoder::encode_branch(const Step& step) {
  switch (step.branch) {
    case Branch::none:
    case Branch::jump: break;
    case Branch::conditional: add_outcome(step.taken()); break;
    case Branch::call:
      // A call of the next instruction only fetches its address, and never returns.
      if (step.next != step.end) push_return(step.end);
      break;
    case Branch::indirect_call:
      push_return(step.end);
      indirect_target(step.next);
      break;
    case Branch::indirect_jump: indirect_target(step.next); break;
    case Branch::ret: encode_return(step.next); break;
    case Branch::far:
      timed_packet();
      if (next_mode_ != mode_) packets_.mode_exec(next_mode_);
      packets_.tip(step.next);
      break;
    case Branch::system_call: timed_packet().tip_pgd(); break;
  }
}

void PtEncoder::push_return(std::uint64_t address) {
  if (returns_.size() == return_stack_depth) returns_.pop_front();
  returns_.push_back(address);
}

void PtEncoder::encode_return(std::uint64_t target) {
  if (options_.return_compression && !returns_.empty() && returns_.back() == target) {
    returns_.pop_back();
    add_outcome(true);
    return;
  }
  // Decoders differ on whether this return pops their stack, so nothing that is on it may be used again.
  returns_.clear();
  timed_packet().tip(target);
}

void PtEncoder::add_outcome(bool taken) {
  // The CYC before a TNT gives the time of its first branch.
  if (outcome_count_ == 0) write_cycles();
  outcomes_ = outcomes_ << 1 | (taken ? 1 : 0);
  const int capacity = options_.long_tnt ? PtPackets::long_tnt_capacity : PtPackets::short_tnt_capacity;
  if (++outcome_count_ == capacity) flush();
}

void PtEncoder::indirect_target(std::uint64_t target) {
  if (options_.deferred_tips && outcome_count_ > 0) {
    deferred_targets_.push_back(target);
  } else {
    timed_packet().tip(target);
  }
}

void PtEncoder::flush() {
  if (outcome_count_ == 0) return;
  if (outcome_count_ > PtPackets::short_tnt_capacity) {
    packets_.long_tnt(outcomes_, outcome_count_);
  } else {
    packets_.short_tnt(outcomes_, outcome_count_);
  }
  for (const std::uint64_t target : deferred_targets_) packets_.tip(target);
  deferred_targets_.clear();
  outcomes_ = 0;
  outcome_count_ = 0;
}

PtPackets& PtEncoder::timed_packet() {
  flush();
  write_cycles();
  return packets_;
}

void PtEncoder::write_cycles() {
  const std::uint64_t cycles = now_ - cycles_written_until_;
  if (!options_.cyc || cycles == 0 || cycles < (std::uint64_t{1} << options_.cyc_thresh) / 2) return;
  packets_.cyc(cycles);
  cycles_in_packets_ += cycles;
  cycles_written_until_ = now_;
}

void PtEncoder::write_time() {
  timed_packet().tsc(now_);
  if (options_.mtc) packets_.tma(now_ / clock::ticks_per_crystal_tick, now_ % clock::ticks_per_crystal_tick);
  packets_.cbr(clock::bus_ratio);
}

void PtEncoder::write_sync(std::uint64_t ip) {
  flush();
  last_sync_offset_ = taken_bytes_ + size();
  sync_due_ = false;
  returns_.clear();

  packets_.psb();
  write_time();
  if (in_user_mode_) packets_.mode_tsx(false).mode_exec(mode_).fup(ip);
  packets_.psbend();
}

}  // namespace tracedec::generator
