#include "decoders/intel_pt/reference_engine.h"

#include <algorithm>

#include <fmt/core.h>
#include <intel-pt.h>

#include "decoders/block_graph.h"
#include "decoders/intel_pt/reference_config.h"
#include "decoders/intel_pt/reference_input.h"
#include "decoders/intel_pt/stopwatch.h"

namespace tracedec::pt {
namespace {

Isa isa_of(pt_exec_mode mode) {
  return mode == ptem_32bit ? Isa::x86_32 : (mode == ptem_16bit ? Isa::x86_16 : Isa::x86_64);
}

/// libipt takes the half packet that a run may end with for a mismatch.
Bytes without_incomplete_packet(Bytes bytes, const Config& config) {
  PacketReader reader(bytes, config.errata);
  Kind kind = Kind::pad;
  while (is_packet(kind)) kind = reader.next().kind;
  return kind == Kind::incomplete ? Bytes(bytes.data(), reader.at) : bytes;
}

/// Runs libipt until it fails, looks through the packets for an address to go on from, and runs it again.
class ReferenceEngine {
 public:
  ReferenceEngine(const Segment& segment, const Config& config, ReferenceImages& images, BlockTable& table,
                  FlowBuilder& flow, Isa& isa)
      : segment_(segment),
        config_(config),
        images_(images),
        table_(table),
        flow_(flow),
        isa_(isa),
        input_(segment),
        scanner_(segment.bytes, config.errata),
        clock_(config),
        stopwatch_(segment, config, flow.meters()) {}

  std::uint64_t run() {
    const Header header = read_header(scanner_, clock_);
    flow_.set_guest(header.in_guest);
    flow_.begin(segment_.position, clock_.time_ns());
    core_ratio_ = clock_.core_ratio();
    scanned_isa_ = isa_ = header.isa.value_or(isa_);
    // A header that does not give the mode leaves libipt without one.
    if (header.whole && !header.isa) {
      input_.restart(scanner_.at, header.ip, scanned_isa_, clock_);
    }
    while (!decode() && find_place_to_resume()) {
    }
    stopwatch_.end();
    flow_.end(next_ip_);
    return skipped_;
  }

 private:
  /// A status that libipt never returns: the flow reached the next segment.
  static constexpr int arrived = -1000;
  /// In blocks, without using any trace.
  static constexpr std::size_t longest_walk = 100'000;

  /// Returns whether it got to the end.
  bool decode() {
    const pt_config config = libipt_config(config_, input_.bytes(), table_.code(), flow_.space());
    decoder_.reset(pt_blk_alloc_decoder(&config));
    use_current_space();
    int status = pt_blk_sync_set(decoder_.get(), 0);
    while (status >= 0) {
      if ((status & pts_event_pending) != 0) {
        status = next_event();
      } else {
        status = (status & pts_eos) != 0 ? -pte_eos : next_block();
      }
    }
    if (status == arrived || status == -pte_eos) return true;
    report(pt_errcode(status));
    return false;
  }

  void use_current_space() { pt_blk_set_image(decoder_.get(), images_.image_of(flow_.space())); }

  std::uint64_t offset() const {
    std::uint64_t at = 0;
    pt_blk_get_offset(decoder_.get(), &at);
    return at;
  }

  const std::uint8_t* read_up_to() const { return input_.origin_of(offset()); }

  void note_time(std::uint64_t ticks) {
    if (const auto time = clock_.to_ns(ticks)) flow_.set_time(*time);
  }

  void check_context(std::uint64_t next_ip) {
    flow_.set_position(segment_.position_of(read_up_to()));
    flow_.check_context(next_ip);
    use_current_space();
  }

  // Blocks

  int next_block() {
    pt_block block;
    const int status = pt_blk_next(decoder_.get(), &block, sizeof block);
    if (block.ninsn == 0) {
      if (status < 0) failed_at_ = block.ip;
      return status;
    }
    isa_ = isa_of(block.mode);
    if (!take(block)) return -pte_bad_insn;
    if (status < 0) return status;
    if (open_count_ == 0 && needs_trace(table_[unvouched_.back()])) {
      const bool far = table_[unvouched_.back()].branch >= Branch::far_call;
      std::uint64_t ticks = 0;
      // The time of a branch that ends tracing comes with its event.
      if (pt_blk_time(decoder_.get(), &ticks, nullptr, nullptr) >= 0 && (status & pts_event_pending) == 0)
        note_time(ticks);
      vouch();
      stopwatch_.pass_branches(read_up_to());
      if ((far || flow_.space_has_expired()) && (status & pts_event_pending) == 0) check_context(no_address);
    } else if (unvouched_.size() > longest_walk) {
      return -pte_overflow;
    }
    return status;
  }

  /// Turns libipt's block into ours. It also ends blocks at events, so one of ours may take several calls.
  bool take(const pt_block& block) {
    std::uint64_t address = block.ip;
    std::uint64_t last = address;
    for (std::size_t left = block.ninsn; left > 0;) {
      if (open_count_ > 0 && address != open_end_) close_open_block();
      if (open_count_ == 0) {
        const auto id = block_at(table_, flow_.space(), address, isa_of(block.mode));
        failed_at_ = address;
        if (!id) return false;
        open_ = *id;
      }
      const Block& ours = table_[open_];
      for (; left > 0 && open_count_ < ours.lengths.size(); --left) {
        last = std::exchange(address, address + ours.lengths[open_count_++]);
      }
      open_end_ = address;
      failed_at_ = address;
      if (open_count_ < ours.lengths.size()) break;
      close_open_block();
      address = taken_target(ours, address - ours.size);
      failed_at_ = address;
    }
    return last == block.end_ip;
  }

  void close_open_block() {
    if (open_count_ > 0) unvouched_.push_back(table_.prefix(open_, std::exchange(open_count_, 0)));
  }

  /// libipt runs on wherever the code allows. Its blocks count once a packet shows that they ran.
  void vouch() {
    close_open_block();
    for (const BlockId id : unvouched_) flow_.add(id);
    discard();
  }

  void discard() {
    unvouched_.clear();
    open_count_ = 0;
  }

  // Events

  int next_event() {
    pt_event event;
    const int status = pt_blk_event(decoder_.get(), &event, sizeof event);
    if (status < 0) return status;
    const auto& about = event.variant;
    const auto known = [&](std::uint64_t ip) { return event.ip_suppressed != 0 ? no_address : ip; };
    const auto add = [&](EventKind kind, std::uint64_t ip, std::uint64_t value = 0) {
      vouch();
      flow_.event(kind, ip, value);
    };
    if (event.has_tsc != 0) note_time(event.tsc);
    switch (event.type) {
      case ptev_enabled:
        check_context(no_address);
        add(EventKind::trace_on, about.enabled.ip);
        stopwatch_.pass_next(Kind::tip_pge, read_up_to());
        break;
      case ptev_disabled:
        add(EventKind::trace_off, known(about.disabled.ip));
        stopwatch_.pass_next(Kind::tip_pgd, read_up_to());
        break;
      case ptev_async_disabled:
        if (input_.is_made_up_end(offset()) && (status & pts_event_pending) == 0) {
          vouch();
          next_ip_ = about.async_disabled.at;
          return arrived;
        }
        add(EventKind::interrupt, about.async_disabled.at, known(about.async_disabled.ip));
        add(EventKind::trace_off, about.async_disabled.at);
        stopwatch_.pass_next(Kind::tip_pgd, read_up_to());
        break;
      case ptev_async_branch:
        add(EventKind::interrupt, about.async_branch.from, known(about.async_branch.to));
        stopwatch_.pass_next(Kind::tip, read_up_to());
        check_context(no_address);
        break;
      case ptev_tsx:
        if (event.status_update != 0 || event.ip_suppressed != 0) break;
        add(about.tsx.aborted != 0
                ? EventKind::transaction_abort
                : (about.tsx.speculative != 0 ? EventKind::transaction_begin : EventKind::transaction_commit),
            about.tsx.ip);
        break;
      case ptev_ptwrite:
        add(EventKind::ptwrite, known(about.ptwrite.ip), about.ptwrite.payload);
        stopwatch_.pass_next(Kind::ptw, read_up_to());
        break;
      case ptev_paging:
        vouch();
        set_guest(about.paging.non_root != 0);
        break;
      case ptev_async_paging: set_guest(about.async_paging.non_root != 0); break;
      case ptev_overflow:
        discard();
        flow_.set_position(segment_.position_of(read_up_to()));
        flow_.gap(GapCause::overflow, no_address, "the processor dropped packets");
        stopwatch_.pass_next(event.ip_suppressed == 0 ? Kind::fup : Kind::ovf, read_up_to());
        check_context(no_address);
        break;
      default: take_power_event(event);
    }
    return status;
  }

  void set_guest(bool in_guest) {
    if (in_guest == flow_.in_guest()) return;
    vouch();
    flow_.set_guest(in_guest);
    check_context(no_address);
  }

  /// libipt gives PWRE at once, and MWAIT only at the address that both are about.
  void take_power_event(const pt_event& event) {
    const auto& about = event.variant;
    const auto add_at = [&](EventKind kind, std::uint64_t ip, std::uint64_t value) {
      if (ip != no_address) vouch();
      if (kind != EventKind::sleep_request) {
        for (const std::uint64_t state : std::exchange(sleeps_, {})) flow_.event(EventKind::sleep, ip, state);
      }
      flow_.event(kind, ip, value);
    };
    const auto known = [&](std::uint64_t ip) { return event.ip_suppressed != 0 ? no_address : ip; };
    if (event.type == ptev_mwait) add_at(EventKind::sleep_request, known(about.mwait.ip), about.mwait.hints);
    if (event.type == ptev_pwre) sleeps_.push_back(about.pwre.state << 4 | about.pwre.sub_state);
    if (event.type == ptev_exstop) add_at(EventKind::execution_stop, known(about.exstop.ip), 0);
    if (event.type == ptev_pwrx)
      add_at(EventKind::wake, no_address, about.pwrx.last << 4 | about.pwrx.deepest);
    if (event.type != ptev_cbr) return;
    if (core_ratio_ != 0 && core_ratio_ != about.cbr.ratio)
      flow_.event(EventKind::frequency, no_address, about.cbr.ratio);
    core_ratio_ = about.cbr.ratio;
  }

  // Gaps

  void report(pt_error_code error) {
    stopped_at_ = read_up_to();
    flow_.set_position(segment_.position_of(stopped_at_));
    const bool lacks_code = error == pte_nomap || error == pte_bad_insn;
    if (lacks_code && !block_at(table_, flow_.space(), failed_at_, scanned_isa_)) {
      vouch();
      calls_lost_to_ = flow_.code_gap(failed_at_);
      return;
    }
    if (error == pte_retstack_empty) vouch();
    discard();
    GapCause cause = GapCause::code_mismatch;
    if (error == pte_retstack_empty) cause = calls_lost_to_.value_or(cause);
    if (error == pte_bad_opc || error == pte_bad_packet || error == pte_bad_context)
      cause = GapCause::bad_packet;
    flow_.gap(
        cause, no_address,
        error == pte_overflow ? "the code loops for ever" : fmt::format("libipt: {}", pt_errstr(error)));
    calls_lost_to_ = cause;
  }

  bool find_place_to_resume() {
    Kind previous = Kind::pad;  // Of the packets that tell the flow.
    for (;;) {
      const bool unread = scanner_.at >= stopped_at_;
      flow_.set_position(segment_.position_of(scanner_.at));
      const Packet packet = scanner_.next();
      if (!is_packet(packet.kind)) {
        stopwatch_.pass_gap(scanner_.end);
        skipped_ += scanner_.end - scanner_.at;
        if (packet.kind == Kind::bad && calls_lost_to_ != GapCause::bad_packet)
          flow_.gap(GapCause::bad_packet, no_address, "bytes that are no packet");
        return false;
      }
      if (packet.kind == Kind::mode_exec) scanned_isa_ = pt::isa_of(packet).value_or(scanned_isa_);
      if (packet.kind == Kind::pip) flow_.set_guest(is_in_guest(packet));
      if (clock_.apply(packet) && unread && clock_.ticks()) note_time(*clock_.ticks());
      if (unread && resumes_at(packet, previous)) return true;
      if (unread) skipped_ += packet.size;
      constexpr std::array flow_kinds{Kind::tnt, Kind::tip, Kind::tip_pge, Kind::fup, Kind::ovf};
      if (std::ranges::count(flow_kinds, packet.kind) != 0) previous = packet.kind;
    }
  }

  bool resumes_at(const Packet& packet, Kind previous) {
    if (packet.kind == Kind::ovf) flow_.gap(GapCause::overflow, no_address, "the processor dropped packets");
    const bool is_target = packet.kind == Kind::tip || packet.kind == Kind::tip_pge;
    if ((!is_target && packet.kind != Kind::fup) || packet.payload == no_address) return false;
    flow_.check_context(no_address);
    const bool has_code = block_at(table_, flow_.space(), packet.payload, scanned_isa_).has_value();
    if (!has_code) calls_lost_to_ = flow_.code_gap(packet.payload);
    flow_.event(EventKind::unwalked, is_target ? no_address : packet.payload,
                is_target ? packet.payload : no_address);
    const bool may_be_deferred =
        packet.kind == Kind::tip && config_.may_defer_tips && scanner_.after_full_tnt;
    // Any other FUP is half of a pair, which libipt must see whole.
    if (!has_code || (!is_target && previous != Kind::ovf) || may_be_deferred) return false;
    stopwatch_.pass_gap(scanner_.at);
    input_.restart(scanner_.at, packet.payload, scanned_isa_, clock_);
    return true;
  }

  const Segment& segment_;
  const Config& config_;
  ReferenceImages& images_;
  BlockTable& table_;
  FlowBuilder& flow_;
  Isa& isa_;
  ReferenceInput input_;
  std::unique_ptr<pt_block_decoder, decltype(&pt_blk_free_decoder)> decoder_{nullptr, pt_blk_free_decoder};

  std::vector<BlockId> unvouched_;
  BlockId open_ = 0;  // Of which `open_count_` instructions have run, up to `open_end_`.
  std::size_t open_count_ = 0;
  std::uint64_t open_end_ = 0;

  std::uint64_t failed_at_ = no_address;
  std::uint64_t next_ip_ = no_address;

  PacketReader scanner_;
  Clock clock_;
  TrailingStopwatch stopwatch_;
  Isa scanned_isa_ = Isa::x86_64;
  const std::uint8_t* stopped_at_ = nullptr;
  std::optional<GapCause> calls_lost_to_;
  std::uint16_t core_ratio_ = 0;
  std::vector<std::uint64_t> sleeps_;
  std::uint64_t skipped_ = 0;
};

}  // namespace

std::uint64_t decode_with_libipt(const Segment& segment, const Config& config, ReferenceImages& images,
                                 BlockTable& table, FlowBuilder& flow, Isa& isa) {
  Segment whole = segment;
  if (segment.last) whole.bytes = without_incomplete_packet(segment.bytes, config);
  return ReferenceEngine(whole, config, images, table, flow, isa).run() + segment.bytes.size() -
         whole.bytes.size();
}

}  // namespace tracedec::pt
