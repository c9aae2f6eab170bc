#include "pipeline/recorded_calls.h"

#include <algorithm>

#include "pipeline/accounts.h"

namespace tracedec {
namespace {

struct CensusTaker final : CallReceiver {
  void enter(const CallMoment& at, const RecordedPlace& /*function*/, const RecordedPlace* /*call_site*/,
             Entry entry) override {
    if (is_call(entry)) ++census.calls;
    note(at);
  }
  void leave(const CallMoment& at, Exit /*exit*/, const OwnWork& /*own*/) override { note(at); }
  void gap(const CallMoment& /*at*/, const Gap& /*gap*/, std::uint64_t discarded_events) override {
    ++census.gaps;
    census.discarded_events += discarded_events;
  }
  void warn(std::string warning) override {
    if (std::ranges::count(census.warnings, warning) == 0) census.warnings.push_back(std::move(warning));
  }
  bool is_open() const override { return !is_peek || (census.gaps == 0 && threads.size() == 0); }

  void note(const CallMoment& at) {
    std::optional<CallMoment>& last = threads[at.thread];
    if (last && at.time_ns > last->time_ns) census.traced_ns += at.time_ns - last->time_ns;
    last = at;
  }

  bool is_peek = false;
  CallCensus census;
  ById<std::optional<CallMoment>> threads;
};

}  // namespace

CallCensus take_census(const CallSource& source, bool is_peek) {
  CensusTaker taker;
  taker.is_peek = is_peek;
  source.read(taker);
  for (const auto& thread : taker.threads) {
    if (thread) taker.census.threads.push_back(*thread);
  }
  return std::move(taker.census);
}

void add_recorded_losses(const SessionState& state, Ledger& ledger) {
  const auto add = [&](const TraceLoss& loss) {
    ++ledger.gap_counts[loss.cause];
    ledger.discarded_events += loss.discarded_events;
    if (ledger.gaps.size() < Ledger::list_limit) ledger.gaps.push_back(gap_for(loss));
  };
  std::ranges::for_each(state.recording.losses, add);
  if (const auto loss = unreported_shrinking(state.recording, ledger)) add(*loss);
  for (const Image* image : state.program->places().missing()) add_missing_image(*image, ledger);
}

Ledger walk_calls(SessionState& state, recorded::Listener& listener) {
  const CallSource& source = state.recording.call_source;
  Ledger ledger = Accounts(state).close();
  if (source.measures.has(Weight::cycles)) ledger.cycles = CycleCounts();
  recorded::CallWalker walker(state.program->places(), state.options.selection, listener, ledger);
  walker.has_ended = [&] { return state.watch.has_ended(); };
  source.read(walker);
  walker.finish();
  add_recorded_losses(state, ledger);
  for (std::string& warning : state.program->warnings()) walker.warn(std::move(warning));
  state.watch.show(ledger);
  return ledger;
}

}  // namespace tracedec
