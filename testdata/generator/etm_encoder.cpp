#include "generator/etm_encoder.h"

namespace tracedec::generator {

namespace {

constexpr std::size_t return_stack_depth = 15;
constexpr std::size_t most_atoms_held_back = 64;
constexpr std::uint64_t cycle_counter_limit = 1 << 20;

}  // namespace

void EtmEncoder::enter(std::uint64_t ip) {
  if (!overflowing_ && (!trace_is_on_ || after_branch_)) announce_position(ip);
}

void EtmEncoder::execute(const Step& step) {
  enter(step.ip);
  if (!overflowing_) {
    encode_branch(step);
    if (step.branch != Branch::none) write_cycles();
  }
  after_branch_ = step.branch != Branch::none;
  in_user_mode_ = step.branch != Branch::system_call;
  next_ip_ = step.next;
}

void EtmEncoder::interrupt(EtmException type) {
  if (trace_is_on_) write_exception(type, next_ip_);
  in_user_mode_ = false;
}

void EtmEncoder::set_context_id(std::uint32_t id) {
  if (!options_.context_ids || context_.id == id) return;
  context_.id = id;
  context_changed_ = true;
}

void EtmEncoder::elapse(std::uint64_t cycles) {
  now_ += cycles;
  if (trace_is_on_ || options_.counter_runs_on) uncounted_cycles_ += cycles;
}

void EtmEncoder::restart_at(std::uint64_t tick) {
  now_ = tick;
  counter_is_new_ = true;
}

void EtmEncoder::overflow() {
  after_atoms();
  overflowing_ = true;
  trace_is_on_ = false;
}

void EtmEncoder::recover() {
  if (!std::exchange(overflowing_, false)) return;
  packets_.overflow();
  sync_due_ = counter_is_new_ = true;
}

Bytes EtmEncoder::take() {
  after_atoms();
  taken_bytes_ += size();
  return packets_.take();
}

/// Writes whatever is due of a sync point, Trace On and a new context.
void EtmEncoder::announce_position(std::uint64_t ip) {
  const bool syncing = sync_due_ || taken_bytes_ + size() - last_sync_offset_ >= options_.sync_period;
  if (!syncing && trace_is_on_ && !context_changed_) return;
  after_atoms();
  if (syncing) write_sync();
  if (!std::exchange(trace_is_on_, true)) packets_.trace_on();

  // The ID is sent only where a decoder may not know it.
  const EtmContext context = syncing || context_changed_ ? context_ : EtmContext{};
  context_changed_ = false;
  // Trace Info and Trace On empty a decoder's stack, and an address keeps it from popping a last return.
  returns_.clear();
  if (one_in(2)) {
    packets_.address_with_context(ip, context);
  } else {
    packets_.context(context).address(ip, syncing ? AddressForm::full : AddressForm::shortest);
  }
  if (options_.timestamps) packets_.timestamp(now_);
}

void EtmEncoder::write_sync() {
  last_sync_offset_ = taken_bytes_ + size();
  sync_due_ = false;
  packets_.async().trace_info(options_.cycle_counts ? options_.cycle_threshold : 0);
}

void EtmEncoder::encode_branch(const Step& step) {
  if (step.branch == Branch::none) return;
  if (step.branch == Branch::system_call) return write_exception(EtmException::call, step.end);

  atoms_ += step.taken() ? 'E' : 'N';
  if (step.branch == Branch::call || step.branch == Branch::indirect_call) push_return(step.end);
  if (is_static(step.branch) || step.branch == Branch::conditional) {
    if (atoms_.size() >= most_atoms_held_back || one_in(32)) after_atoms();
  } else if (step.branch != Branch::indirect_call && !returns_.empty() && returns_.back() == step.next) {
    returns_.pop_back();
  } else {
    after_atoms().address(step.next);
  }
}

void EtmEncoder::push_return(std::uint64_t address) {
  if (!options_.return_stack) return;
  if (returns_.size() == return_stack_depth) returns_.erase(returns_.begin());
  returns_.push_back(address);
}

void EtmEncoder::write_exception(EtmException type, std::uint64_t return_address) {
  after_atoms().exception(type).address(return_address);
  if (options_.timestamps) packets_.timestamp(now_);
  trace_is_on_ = false;
}

void EtmEncoder::write_cycles() {
  if (!options_.cycle_counts || uncounted_cycles_ < options_.cycle_threshold) return;
  const std::uint64_t cycles = std::exchange(uncounted_cycles_, 0);
  const bool is_unknown = std::exchange(counter_is_new_, false) && options_.counter_runs_on;
  if (cycles < cycle_counter_limit && !is_unknown) {
    cycles_in_packets_ += cycles;
    after_atoms().cycle_count(static_cast<std::uint32_t>(cycles) - options_.cycle_threshold);
  } else {
    after_atoms().cycle_count_1(std::nullopt);
  }
}

EtmPackets& EtmEncoder::after_atoms() {
  packets_.atoms(atoms_);
  atoms_.clear();
  return packets_;
}

bool EtmEncoder::one_in(std::uint64_t count) {
  random_ = random_ * 6364136223846793005 + 1442695040888963407;
  return (random_ >> 33) % count == 0;
}

}  // namespace tracedec::generator
