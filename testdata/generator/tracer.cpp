#include "generator/tracer.h"

#include <algorithm>

#include "generator/coresight_frames.h"
#include "generator/trace_buffer.h"

namespace tracedec::generator {

namespace {

class PtTracer final : public Tracer {
 public:
  PtTracer(PerfFile& file, const Plan& plan) : plan_(plan), buffer_(file, plan.pt) {}

  void enter(std::uint64_t ip) override { unit_.enter(ip); }
  void execute(const Step& step) override { unit_.execute(step); }
  void interrupt() override { unit_.interrupt(); }
  bool in_user_mode() const override { return unit_.in_user_mode(); }
  void elapse(std::uint64_t cycles) override { unit_.elapse(cycles); }
  std::uint64_t now() const override { return unit_.now(); }

  void switch_in(const Origin& /*thread*/, int bits, std::uint64_t tick, bool with_sync) override {
    if (with_sync) unit_.sync();
    unit_.restart_at(tick);
    unit_.set_mode(bits);
  }

  void mapped() override {
    // Nothing else would tell a decoder that the mapping has happened by now.
    if (!plan_.pt.mtc) unit_.restart_at(now());
  }

  void begin_loss(LossKind kind, const Origin& origin) override {
    if (kind == LossKind::overflow) return unit_.overflow();
    unit_.buffer_full();
    buffer_.announce(origin, true);
    buffer_.drain(origin);
  }

  void end_loss() override { unit_.recover(); }

  bool stops_to_be_read() const override { return false; }
  void announce(const Origin& origin) override { buffer_.announce(origin); }

  void drain(const Origin& origin, bool all) override {
    if (plan_.split_packets && !all) return buffer_.drain_unaligned(origin);
    buffer_.drain(origin);
  }

  std::size_t unread() const override { return buffer_.unread(); }
  std::uint64_t drained_bytes() const override { return buffer_.drained_bytes(); }
  std::uint64_t aux_records() const override { return buffer_.aux_records(); }
  std::uint64_t cycles_in_packets() const override { return unit_.cycles_in_packets(); }

 private:
  const Plan& plan_;
  TraceBuffer buffer_;
  PtEncoder& unit_ = buffer_.encoder();
};

/// An ETR wraps, so a record loses its start. A TRBE stops when it is full, so a record loses its end.
class EtmTracer final : public Tracer {
 public:
  EtmTracer(PerfFile& file, const EtmOptions& options, const EtmStorage& storage)
      : file_(file), storage_(storage), unit_(options) {}

  void enter(std::uint64_t ip) override { unit_.enter(ip); }
  void execute(const Step& step) override { unit_.execute(step); }
  void interrupt() override { unit_.interrupt(); }
  bool in_user_mode() const override { return unit_.in_user_mode(); }
  void elapse(std::uint64_t cycles) override { unit_.elapse(cycles); }
  std::uint64_t now() const override { return unit_.now(); }

  void switch_in(const Origin& thread, int /*bits*/, std::uint64_t tick, bool /*with_sync*/) override {
    if (!std::exchange(id_announced_, true)) announce_trace_id(file_, thread, storage_);
    unit_.restart_at(tick);
    unit_.set_context_id(thread.tid);
  }

  void mapped() override {}

  void begin_loss(LossKind kind, const Origin& origin) override {
    loss_ = kind;
    if (kind == LossKind::overflow) return unit_.overflow();
    end_record(origin, storage_.raw ? aux_flag::truncated : 0);
    drain(origin, true);
    cycles_before_loss_ = unit_.cycles_in_packets();
  }

  void end_loss() override {
    if (loss_ == LossKind::overflow) return unit_.recover();
    const Bytes lost = unit_.take();
    lost_cycles_ += unit_.cycles_in_packets() - cycles_before_loss_;
    unit_.start_afresh();
    if (storage_.raw) return;
    // What survives before the next sync point is of no use, if no part of an earlier one is in it.
    const auto survivors = lost.end() - std::min(std::ssize(lost), most_bytes_before_sync);
    before_sync_.assign(std::find(lost.rbegin(), std::reverse_iterator(survivors), 0).base(), lost.end());
    wrapped_ = true;
  }

  bool stops_to_be_read() const override { return true; }
  void announce(const Origin& origin) override { end_record(origin, 0); }

  void drain(const Origin& origin, bool /*all*/) override {
    announce(origin);
    if (announced_.empty()) return;
    file_.auxtrace(origin, announced_);
    drained_bytes_ += announced_.size();
    announced_.clear();
  }

  std::size_t unread() const override { return announced_.size() + unit_.size(); }
  std::uint64_t drained_bytes() const override { return drained_bytes_; }
  std::uint64_t aux_records() const override { return aux_records_; }
  std::uint64_t cycles_in_packets() const override { return unit_.cycles_in_packets() - lost_cycles_; }

 private:
  static constexpr std::ptrdiff_t most_bytes_before_sync = 48;

  void end_record(const Origin& origin, std::uint64_t flags) {
    Bytes stored = unit_.take();
    if (storage_.raw) {
      flags |= aux_flag::raw;
    } else {
      FrameFormatter formatter;
      const std::uint8_t id = storage_.trace_id(origin.cpu);
      if (std::exchange(wrapped_, false)) {
        formatter.barrier().add(id, before_sync_);
        flags |= aux_flag::truncated;
      }
      stored = formatter.add(id, stored).take();
    }
    if (stored.empty() && (flags & aux_flag::truncated) == 0) return;
    file_.flagged_aux(origin, stored.size(), flags);
    put(announced_, stored);
    ++aux_records_;
    // The unit is switched off and on again, so each record can be decoded alone.
    unit_.sync();
  }

  PerfFile& file_;
  EtmStorage storage_;
  EtmEncoder unit_;
  bool id_announced_ = false;
  LossKind loss_ = LossKind::overflow;
  bool wrapped_ = false;
  Bytes before_sync_;
  Bytes announced_;
  std::uint64_t drained_bytes_ = 0;
  std::uint64_t aux_records_ = 0;
  std::uint64_t cycles_before_loss_ = 0;
  std::uint64_t lost_cycles_ = 0;
};

}  // namespace

std::unique_ptr<Tracer> pt_tracer(PerfFile& file, const Plan& plan) {
  return std::make_unique<PtTracer>(file, plan);
}

std::unique_ptr<Tracer> etm_tracer(PerfFile& file, const EtmOptions& options, const EtmStorage& storage) {
  return std::make_unique<EtmTracer>(file, options, storage);
}

}  // namespace tracedec::generator
