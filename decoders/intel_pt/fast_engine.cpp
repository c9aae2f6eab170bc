#include "decoders/intel_pt/fast_engine.h"

#include <utility>

#include <fmt/core.h>

#include "decoders/intel_pt/walker.h"

namespace tracedec::pt {
namespace {

using Outcome = Walker::Outcome;

/// Gives each packet its meaning. Between the unusual ones, `Walker::sprint` does the work.
class FastEngine {
 public:
  FastEngine(const Segment& segment, const Config& config, GraphCache& graphs, BlockTable& table,
             FlowBuilder& flow, Isa& isa)
      : segment_(segment),
        config_(config),
        table_(table),
        flow_(flow),
        isa_(isa),
        reader_(segment.bytes, config.errata),
        clock_(config),
        header_(read_header(reader_, clock_)),
        stopwatch_(config, header_, clock_, flow.meters()),
        walker_(graphs, table, flow, config.compresses_returns) {}

  std::uint64_t run() {
    flow_.set_guest(header_.in_guest);
    flow_.begin(segment_.position, clock_.time_ns());
    isa_ = header_.isa.value_or(isa_);
    if (segment_.after_overflow) state_ = State::overflowed;
    if (header_.ip != no_address) resume_at(header_.ip, Entry::position);
    damaged_header_ = !header_.whole;
    while (step()) {
    }
    write_power_events(reached());
    stopwatch_.end();
    flow_.end(reached());
    return skipped_;
  }

 private:
  enum class State : std::uint8_t {
    off,
    walking,
    overflowed,  // Tracing may be on or off.
    lost,        // Tracing is on, at an address that is unknown or has no code.
  };
  /// What the next FUP belongs to.
  enum class Fup : std::uint8_t { interrupt, marker, ptwrite, transaction };

  /// How a packet gave the address at which walking began.
  enum class Entry : std::uint8_t { listed, target, position };

  /// Where the flow left for a handler that has no code.
  struct Departure {
    Context context;
    Isa isa;
    std::uint64_t return_address;
    std::uint64_t restart_address;  // Of a system call.
    std::optional<GapCause> calls_lost_to;
  };

  bool walking() const { return state_ == State::walking; }
  /// Errata give addresses where tracing is not on yet (APL12), which shows only by what follows.
  bool is_provisional() const {
    return walking() && entry_ == Entry::position && flow_.blocks().size() == blocks_at_resume_;
  }
  std::uint64_t reached() const { return walking() ? walker_.ip() : no_address; }

  /// Handles the ordinary packets and then one more. False at the end.
  bool step() {
    if (walking() && !interrupted_at_ && !new_isa_ && !reader_.in_block() && !flow_.space_has_expired()) {
      const std::uint8_t* before = reader_.at;
      walker_.sprint(reader_, bits_, clock_, stopwatch_);
      flow_.set_position(segment_.position_of(reader_.at - (reader_.at != before ? 1 : 0)));
      note_time();
      if (!bits_.empty()) explain_unused_bits();
    }
    flow_.set_position(segment_.position_of(reader_.at));
    if (reader_.at == reader_.end) return finish();

    const Packet packet = reader_.next();
    const bool after_damage = std::exchange(damaged_header_, false) && packet.kind != Kind::ovf;
    if (!is_packet(packet.kind) || after_damage) return give_up(packet);
    const bool was_lost = state_ == State::lost;
    handle(packet);
    if (stopwatch_.is_on()) stopwatch_.after(packet.kind, walking());
    if (was_lost && state_ == State::lost) skipped_ += packet.size;
    return true;
  }

  void handle(const Packet& packet) {
    switch (packet.kind) {
      case Kind::tnt: on_tnt(packet.payload); break;
      case Kind::tip: on_tip(packet.payload); break;
      case Kind::tip_pge: on_enable(packet.payload); break;
      case Kind::tip_pgd: on_disable(packet.payload); break;
      case Kind::fup: on_fup(packet.payload); break;
      case Kind::ovf: on_overflow(); break;
      case Kind::ptw: on_ptwrite(packet); break;
      case Kind::pip:
        on_page_table();
        flow_.set_guest(is_in_guest(packet));
        break;
      case Kind::mwait:
      case Kind::pwre:
      case Kind::exstop:
      case Kind::pwrx:
      case Kind::cbr: on_power(packet); break;
      case Kind::stop: expect_off("TraceStop"); break;
      case Kind::mode_exec:
        new_isa_ = isa_of(packet).value_or(isa_);
        // With Event Trace, a change of the interrupt flag is a MODE.Exec with a FUP.
        if (!interrupted_at_) fup_ = Fup::marker;
        break;
      case Kind::mode_tsx:
        if (state_ != State::off) fup_ = Fup::transaction;
        fup_payload_ = packet.payload;
        break;
      default:
        if (packet.announces_fup) fup_ = Fup::marker;
        if (clock_.apply(packet)) note_time();
    }
  }

  void note_time() {
    if (const auto time = clock_.time_ns()) flow_.set_time(*time);
  }

  // Losing and finding the way

  void get_lost(GapCause cause) {
    state_ = State::lost;
    bits_ = {};
    walker_.forget_calls();
    calls_lost_to_ = cause;
  }

  void lose(GapCause cause, std::string detail) {
    flow_.gap(cause, reached(), std::move(detail));
    departure_.reset();
    get_lost(cause);
  }

  void note_unwalked(std::uint64_t address, Entry entry) {
    if (address == no_address) return;
    if (entry == Entry::target) flow_.event(EventKind::unwalked, no_address, address);
    if (entry == Entry::position) flow_.event(EventKind::unwalked, address, no_address);
  }

  /// Turns a failed walk into a gap. `purpose` is what the trace asked for.
  bool arrived(Outcome outcome, std::string_view purpose, std::uint64_t address = no_address) {
    if (outcome == Outcome::arrived) return true;
    if (outcome == Outcome::no_code) {
      get_lost(flow_.code_gap(walker_.ip()));
      if (walker_.ip() == entered_at_) note_unwalked(entered_at_, entry_);
    } else {
      lose(GapCause::code_mismatch,
           fmt::format("the code at {:x} {} before the trace's {}{}", walker_.ip(),
                       outcome == Outcome::endless ? "loops for ever" : "comes to another branch", purpose,
                       address != no_address ? fmt::format(" at {:x}", address) : ""));
    }
    return false;
  }

  /// Continues at an address that a packet gave, where another thread may be running.
  void resume_at(std::uint64_t address, Entry entry) {
    isa_ = std::exchange(new_isa_, std::nullopt).value_or(isa_);
    if (!config_.traces_branches) return;
    if (address == no_address) {
      lose(GapCause::bad_packet, "a packet lacks the address that it must have");
      return;
    }
    walker_.jump(address, isa_);
    if (state_ == State::lost && !walker_.has_code()) {
      get_lost(flow_.code_gap(address));
      return;
    }
    if (departure_ && walker_.has_code()) come_back_to(address);
    // Missing code is no gap until a packet shows that some of it ran.
    entry_ = entry;
    entered_at_ = address;
    state_ = State::walking;
    blocks_at_resume_ = flow_.blocks().size();
  }

  // A compressed return means the latest call, which for a thread that is back from a handler is its own: the
  // handler's are done with, or else the return is not compressed.
  void depart_for(std::uint64_t handler, std::uint64_t return_address, std::uint64_t restart_address) {
    departure_.reset();
    if (handler == no_address || block_at(table_, flow_.space(), handler, new_isa_.value_or(isa_))) return;
    departure_ = {flow_.context(), isa_, return_address, restart_address, calls_lost_to_};
    walker_.remember_calls();
  }

  void come_back_to(std::uint64_t address) {
    const Departure left = *std::exchange(departure_, std::nullopt);
    const Context& now = flow_.context();
    if (left.context.turn.tid != now.turn.tid || left.context.space != now.space || left.isa != isa_ ||
        (address != left.return_address && address != left.restart_address)) {
      return;
    }
    walker_.recall_calls();
    calls_lost_to_ = left.calls_lost_to;
  }

  /// Follows a branch or interrupt to its target.
  void transfer_to(std::uint64_t target) {
    const bool from_gap = !walking();
    flow_.check_context(from_gap ? no_address : target);
    resume_at(target, Entry::listed);
    if (from_gap) note_unwalked(target, Entry::target);
  }

  /// For packets that come only while tracing is off.
  void expect_off(std::string_view what) {
    if (walking() && !is_provisional()) {
      lose(GapCause::bad_packet, fmt::format("{} while tracing is on", what));
    }
    state_ = State::off;
    interrupted_at_.reset();
  }

  /// For packets that come only while tracing is on. After an overflow, its FUP may have been dropped
  /// (SKD010).
  void expect_on(std::string_view what) {
    if (state_ == State::off && config_.traces_branches) {
      lose(GapCause::bad_packet, fmt::format("{} while tracing is off", what));
    }
    if (state_ == State::overflowed) state_ = State::lost;
  }

  /// Bits that still wait for a deferred TIP show that one is missing.
  void expect_no_bits() {
    if (!bits_.empty()) arrived(Outcome::undecided, "conditional branch");
  }

  // Branches

  void on_tnt(std::uint64_t payload) {
    expect_on("TNT");
    if (interrupted_at_) lose(GapCause::bad_packet, "TNT between the two packets of an interrupt");
    interrupted_at_.reset();
    if (TntBits(payload).empty()) return;
    expect_no_bits();
    if (!walking()) return;
    bits_ = TntBits(payload);
    // Sprinting must not be held up: the bits come before whatever else is pending.
    PacketReader none({psb_bytes.data(), 0}, config_.errata);
    walker_.sprint(none, bits_, clock_, stopwatch_);
    if (!bits_.empty()) explain_unused_bits();
    if (walking() && flow_.space_has_expired()) transfer_to(walker_.ip());
  }

  void explain_unused_bits() {
    const Block* branch = walker_.peek_branch();
    const bool is_deferred =
        branch != nullptr && (branch->branch != Branch::ret || !config_.compresses_returns);
    if (is_deferred) return;
    if (branch != nullptr && bits_.front() == 0) {
      arrived(Outcome::undecided, "branch that is not taken");
    } else if (arrived(walker_.walk(at_decision), "conditional branch")) {
      if (calls_lost_to_) {
        lose(*calls_lost_to_, "a compressed return goes to a call from before the last gap");
      } else {
        lose(GapCause::code_mismatch, "a compressed return has no call");
      }
    }
  }

  void on_tip(std::uint64_t target) {
    expect_on("TIP");
    fup_ = Fup::interrupt;
    if (const auto from = std::exchange(interrupted_at_, std::nullopt)) {
      if (walking()) {
        flow_.event(EventKind::interrupt, *from, target);
        if (walker_.has_code()) depart_for(target, *from, *from);
      }
      transfer_to(target);
      return;
    }

    if (walking() && arrived(walker_.walk(at_indirect_branch), "indirect branch") &&
        walker_.last_block().branch == Branch::far_call) {
      depart_for(target, walker_.last_end(), walker_.last_end() - walker_.last_block().lengths.back());
    }
    if (walking() || !(config_.may_defer_tips && reader_.after_full_tnt)) {
      transfer_to(target);
    } else {
      // Bits for the branches after this one may have gone by already, so it is no place to resume.
      note_unwalked(target, Entry::target);
    }
  }

  // Tracing on and off

  void on_enable(std::uint64_t address) {
    expect_off("TIP.PGE");
    fup_ = Fup::interrupt;
    flow_.check_context(no_address);
    flow_.event(EventKind::trace_on, address);
    resume_at(address, Entry::target);
  }

  void on_disable(std::uint64_t target) {
    fup_ = Fup::interrupt;
    expect_no_bits();
    const auto from = std::exchange(interrupted_at_, std::nullopt);
    std::uint64_t next_ip = target;
    if (walking() && from && !is_false_interrupt()) {
      flow_.event(EventKind::interrupt, *from, target);
      next_ip = *from;
    } else if (walking()) {
      const AtEndOfTracing stops{table_, flow_.space(), config_, target};
      if (arrived(walker_.walk(stops), "end of tracing") && target == no_address)
        next_ip = walker_.last_target();
    }
    if (walking()) flow_.event(EventKind::trace_off, next_ip);
    state_ = State::off;
  }

  /// SKD022: entering a guest that is not traced may look like an interrupt.
  bool is_false_interrupt() {
    if (!config_.errata.skd022) return false;
    const auto id = block_at(table_, flow_.space(), walker_.ip(), isa_);
    return id && at_effect(table_, table_[*id], Effect::enters_guest) == 1U;
  }

  // Packets that are tied to an instruction

  void on_fup(std::uint64_t address) {
    const Fup role = std::exchange(fup_, Fup::interrupt);
    if (role == Fup::marker && new_isa_ == isa_) new_isa_.reset();
    if (state_ == State::off && role == Fup::interrupt) expect_on("FUP");
    const bool repeats_header =
        segment_.after_overflow && is_provisional() && address == walker_.ip() && !overflow_resolved_;
    const bool resolves_overflow = (state_ == State::overflowed || repeats_header) && role == Fup::interrupt;
    overflow_resolved_ = true;
    if (interrupted_at_ && role == Fup::interrupt) lose(GapCause::bad_packet, "an interrupt has no target");
    if (state_ != State::off) arrive_at(address, role);
    write_power_events(address);
    if (resolves_overflow) return;
    if (role == Fup::interrupt) interrupted_at_ = address;
    if (role == Fup::ptwrite) write_out(address);
    if (role != Fup::transaction || state_ == State::off) return;
    const bool aborted = (fup_payload_ & 2) != 0;
    const bool begun = (fup_payload_ & 1) != 0;
    flow_.event(aborted ? EventKind::transaction_abort
                        : (begun ? EventKind::transaction_begin : EventKind::transaction_commit),
                address);
    if (aborted) interrupted_at_ = address;
  }

  void arrive_at(std::uint64_t address, Fup role) {
    expect_no_bits();
    if (walking()) {
      const Outcome outcome = walker_.walk_to(address);
      // BDM64: the branch before an abort may have been traced to the wrong place.
      const bool excused = role == Fup::transaction && (fup_payload_ & 2) != 0 && config_.errata.bdm64;
      if (excused && outcome != Outcome::arrived) {
        walker_.jump(address, isa_);
        return;
      }
      if (arrived(outcome, "event", address)) return;
    }
    const bool resolves_overflow = state_ == State::overflowed;
    flow_.check_context(no_address);
    resume_at(address, resolves_overflow ? Entry::position : Entry::listed);
    if (!resolves_overflow) note_unwalked(address, Entry::position);
  }

  void on_ptwrite(const Packet& packet) {
    fup_payload_ = packet.payload;
    if (packet.announces_fup) {
      fup_ = Fup::ptwrite;
    } else {
      write_out(no_address);
    }
  }

  void write_out(std::uint64_t address) {
    const auto stops = [&](const Block& block, std::uint64_t) {
      return at_effect(table_, block, Effect::ptwrite);
    };
    if (walking() && arrived(walker_.walk(stops), "PTWRITE")) {
      address = walker_.ip() - walker_.last_block().lengths.back();
    }
    flow_.event(EventKind::ptwrite, address, fup_payload_);
  }

  /// MWAIT and PWRE wait for the address that follows EXSTOP.
  void on_power(const Packet& packet) {
    const std::uint64_t value = packet.payload;
    const auto add = [&](EventKind kind, std::uint64_t told) {
      power_events_.push_back({.kind = kind, .value = told});
    };
    if (packet.kind == Kind::mwait) return add(EventKind::sleep_request, value & 0xffffffff);
    if (packet.kind == Kind::pwre) return add(EventKind::sleep, value >> 8 & 0xff);
    if (packet.kind == Kind::exstop) add(EventKind::execution_stop, 0);
    if (packet.kind == Kind::pwrx) add(EventKind::wake, value & 0xff);
    if (packet.kind == Kind::cbr) {
      if (clock_.core_ratio() != 0 && clock_.core_ratio() != (value & 0xff))
        add(EventKind::frequency, value & 0xff);
      clock_.apply(packet);
      note_time();
    }
    if (packet.announces_fup) {
      fup_ = Fup::marker;
    } else {
      write_power_events(reached());
    }
  }

  void write_power_events(std::uint64_t address) {
    for (const Event& event : power_events_) flow_.event(event.kind, address, event.value);
    power_events_.clear();
  }

  /// Steps over the instruction that a PIP reports, so that no later TIP.PGD is tied to it.
  void on_page_table() {
    if (!walking() || interrupted_at_ || !bits_.empty()) return;
    const Outcome outcome = walker_.walk(
        [&](const Block& block, std::uint64_t) { return at_effect(table_, block, Effect::sets_page_table); });
    if (outcome == Outcome::no_code) arrived(outcome, "PIP");
  }

  // Ends

  void on_overflow() {
    flow_.gap(GapCause::overflow, reached(), "the processor dropped packets");
    get_lost(GapCause::overflow);
    departure_.reset();
    calls_lost_to_.reset();  // The hardware forgets its calls too.
    state_ = State::overflowed;
    fup_ = Fup::interrupt;
    interrupted_at_.reset();
  }

  /// Without packet boundaries or the last address, nothing can be read before the next PSB.
  bool give_up(const Packet& packet) {
    skipped_ += reader_.end - reader_.at;
    // Ring buffers and lost chunks end anywhere.
    if (packet.kind == Kind::incomplete && segment_.last) return false;
    if (!is_packet(packet.kind)) {
      lose(GapCause::bad_packet,
           fmt::format("no packet starts with {:02x} {:02x}", reader_.at[0], reader_.at[1]));
    } else {
      lose(GapCause::bad_packet, "a packet that cannot be in the header after a PSB");
    }
    return false;
  }

  bool finish() {
    if (segment_.last) return false;
    if (damaged_header_) lose(GapCause::bad_packet, "the header after a PSB has no end");
    if (segment_.next.ip != no_address) expect_on("a PSB with an address");
    if (!walking()) return false;
    expect_no_bits();
    if (walking() && segment_.next.ip != no_address) {
      if (arrived(walker_.walk_to(segment_.next.ip), "PSB", segment_.next.ip) &&
          segment_.next.isa.value_or(isa_) != isa_) {
        lose(GapCause::bad_packet, "a PSB gives another mode than the packets before it");
      }
    } else if (segment_.next.whole) {
      expect_off("a PSB without an address");
    }
    return false;
  }

  const Segment& segment_;
  const Config& config_;
  BlockTable& table_;
  FlowBuilder& flow_;
  Isa& isa_;
  PacketReader reader_;
  Clock clock_;
  Header header_;
  Stopwatch stopwatch_;
  Walker walker_;

  State state_ = State::off;
  bool damaged_header_ = false;

  std::optional<Isa> new_isa_;  // Takes effect at the next branch target.
  TntBits bits_;
  Fup fup_ = Fup::interrupt;
  std::uint64_t fup_payload_ = 0;
  std::optional<std::uint64_t> interrupted_at_;  // A FUP has come, and its TIP has not.
  std::optional<GapCause> calls_lost_to_;
  std::optional<Departure> departure_;
  std::vector<Event> power_events_;
  std::size_t blocks_at_resume_ = 0;
  std::uint64_t entered_at_ = no_address;
  Entry entry_{};
  bool overflow_resolved_ = false;
  std::uint64_t skipped_ = 0;
};

}  // namespace

std::uint64_t decode_fast(const Segment& segment, const Config& config, GraphCache& graphs, BlockTable& table,
                          FlowBuilder& flow, Isa& isa) {
  return FastEngine(segment, config, graphs, table, flow, isa).run();
}

}  // namespace tracedec::pt
