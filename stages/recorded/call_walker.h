#pragma once

#include <functional>

#include "core/by_id.h"
#include "core/recorded_calls.h"
#include "core/timeline.h"
#include "stages/flat_map.h"
#include "tracedec/ledger.h"
#include "tracedec/options.h"

/// The stages for calls that were recorded as such, with no instructions between them.
namespace tracedec::recorded {

struct Frame {
  const Location* location = nullptr;  ///< In the real function's own scope.
  const Location* site = nullptr;      ///< In the frame below; null in the lowest.
  std::uint64_t ip = no_address;
  bool inferred = false;
};

struct Thread {
  Batch batch{};  ///< Names it, and has the present time.
  std::vector<Frame> stack{};
};

/// Receives the selected calls. Every frame that is entered is also left.
class Listener {
 public:
  virtual ~Listener() = default;

  /// Both with the frame on top of the stack.
  virtual void enter(const Thread& /*thread*/, Entry /*entry*/) {}
  virtual void leave(const Thread& /*thread*/, Exit /*exit*/) {}
  /// From the thread's time on, its top frame ran. A call's own work comes with the last of these.
  virtual void run(const Thread& /*thread*/, const Totals& /*amount*/) {}
  virtual void gap(const Thread& /*thread*/, const Gap& /*gap*/) {}
  virtual void end_thread(const Thread& /*thread*/) {}
  virtual bool is_open() const { return true; }
};

/// Symbolizes recorded calls, applies the selection and keeps the books.
class CallWalker final : public CallReceiver {
 public:
  /// Adds to the ledger.
  CallWalker(RecordedSymbols& symbols, const Selection& selection, Listener& listener, Ledger& ledger)
      : symbols_(symbols), selection_(selection), listener_(listener), ledger_(ledger) {}

  void enter(const CallMoment& at, const RecordedPlace& function, const RecordedPlace* call_site,
             Entry entry) override;
  void leave(const CallMoment& at, Exit exit, const OwnWork& own) override;
  void gap(const CallMoment& at, const Gap& gap, std::uint64_t discarded_events) override;
  void warn(std::string warning) override;
  bool is_open() const override { return listener_.is_open() && !(has_ended && has_ended()); }

  std::function<bool()> has_ended{};  ///< Whether someone else wants no more.

  void finish();

 private:
  struct State {
    Thread shown{};
    std::vector<Frame> hidden{};  // The stack, while the selection leaves the thread out.
    std::uint64_t clock = 0;
    bool is_shown = false;
    bool has_begun = false;

    std::vector<Frame>& stack() { return is_shown ? shown.stack : hidden; }
  };

  State& advance(const CallMoment& at, const OwnWork& own);
  void show(State& state);
  void hide(State& state);
  const Location& own_location(const RecordedPlace& function);
  const Location& site_in(const Frame& caller, const RecordedPlace* call_site);

  RecordedSymbols& symbols_;
  const Selection& selection_;
  Listener& listener_;
  Ledger& ledger_;
  ById<State> threads_;
  ById<const Location*> own_locations_;  // By place.
  FlatMap<const Location*> sites_;       // By the caller's scope, and 1 more than the place.
};

}  // namespace tracedec::recorded
