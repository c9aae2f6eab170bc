#include "formats/lttng/stacks.h"

#include <algorithm>
#include <deque>
#include <ranges>
#include <tuple>

#include "formats/lttng/naming.h"

namespace tracedec::lttng {
namespace {

using Record = Journal::Record;

constexpr std::size_t deepest_stack = 1 << 20;
constexpr std::size_t most_found_frames = 1 << 20;
constexpr std::size_t most_strands = 256;
constexpr std::uint64_t largest_function = 1 << 20;
/// No thread moves to another CPU and back in less.
constexpr std::uint64_t round_trip_ns = 2000;

struct Frame {
  Call call{};
  std::uint64_t host = 0;       ///< The function whose code it runs in: another, if it is inlined.
  std::vector<Call> strange{};  ///< Made while it was on top, from the code of another.
};

struct Thread {
  CallMoment at{};  ///< Of its last event.
  std::size_t stream = 0;
  std::uint64_t exec_ns = never;
  std::vector<Frame> stack{};
  std::optional<std::uint64_t> stretch{};  ///< None until the next event begins one.
  std::span<const Call> found{};           ///< Below `stack`. Nothing is decided by them.
};

/// What speaks for and against each call's site being in the function that precedes it in memory. Only
/// instrumented functions are known, so it could also be in code that calls back.
struct Evidence {
  std::set<Call> strange{};
  std::set<Call> confirmed{};
  std::set<Call> refuted{};
};

/// With no receiver, it gathers hindsight.
class Replay {
 public:
  Replay(const Journal& journal, const Hindsight& hindsight, RecordedPlaces& places, CallReceiver* receiver)
      : journal_(journal),
        hindsight_(hindsight),
        naming_(journal.images, places),
        receiver_(receiver),
        thread_of_task_(journal.tasks.size()),
        streams_(journal.streams.size()),
        channel_lost_until_(journal.has_calls.size()) {}

  void run() {
    journal_.for_each([&](std::size_t stream, const Record& record) {
      if (record.kind == Record::Kind::loss)
        lose(stream, record);
      else
        step(stream, record);
      return receiver_ == nullptr || receiver_->is_open();
    });
    for (Thread& thread : threads_) {
      if (!thread.stack.empty() && lost_until(thread.stream) > thread.at.time_ns) restart(thread, Exit::cut);
    }
  }

  bool has_strays() const { return naming_.has_strays(); }

  Hindsight take_hindsight() {
    for (const Call& call : evidence_.strange) {
      if (evidence_.confirmed.contains(call) && !evidence_.refuted.contains(call))
        learned_.after_jumps.insert(call);
    }
    return std::move(learned_);
  }

 private:
  struct StreamState {
    Thread* last = nullptr;
    std::uint64_t lost_until_ns = 0;
  };

  std::uint64_t& lost_until(std::size_t stream) {
    return channel_lost_until_[journal_.streams[stream].channel];
  }

  /// The last function that begins before it, or 0.
  std::uint64_t owner_of(std::uint64_t site) const {
    const auto next = std::ranges::lower_bound(journal_.functions, site);
    return next != journal_.functions.begin() && site - next[-1] < largest_function ? next[-1] : 0;
  }

  /// An inlined function is given the call site of its host.
  static bool is_inlined_in(const Call& outer, const Call& call) {
    return call.site == outer.site && call.function != outer.function;
  }

  /// Whether the event's addresses show that it goes on from the top frame.
  bool fits(const Thread& thread, const Record& record) const {
    if (thread.stack.empty() || record.call_site == 0) return false;
    const Frame& top = thread.stack.back();
    const Call call{record.function, record.call_site};
    if (record.kind == Record::Kind::exit) return call == top.call;
    return owner_of(call.site) == top.host || is_inlined_in(top.call, call);
  }

  Thread& add_thread() {
    return threads_.emplace_back(Thread{.at = {.thread = static_cast<std::uint32_t>(threads_.size())}});
  }

  /// Where no context names the thread, an event joins a stack that it fits, or else begins its own.
  Thread& strand_for(const Journal::Task& task, std::size_t stream, const Record& record) {
    std::vector<Thread*>& strands = strands_[{task.channel, task.pid}];  // The latest first.
    auto chosen = strands.end();
    const auto choose = [&](const auto& suits) {
      if (chosen == strands.end()) chosen = std::ranges::find_if(strands, suits);
    };
    choose([&](const Thread* each) { return each->stream == stream && fits(*each, record); });
    choose([&](const Thread* each) { return fits(*each, record); });
    if (record.kind == Record::Kind::exit)
      choose([&](const Thread* each) { return depth_of(*each, record) > 0; });
    choose([&](const Thread* each) { return each->stack.empty(); });
    if (chosen == strands.end()) {
      if (strands.size() < most_strands) strands.push_back(&add_thread());
      chosen = strands.end() - 1;
      restart(**chosen, Exit::cut);
    }
    std::rotate(strands.begin(), chosen, chosen + 1);
    return *strands.front();
  }

  Thread& thread_for(std::size_t stream, const Record& record) {
    Thread*& known = thread_of_task_[record.index];
    if (known != nullptr) return *known;
    const Journal::Task& task = journal_.tasks[record.index];
    if (!task.names_thread()) return strand_for(task, stream, record);
    Thread*& thread = named_threads_[{task.channel, task.pid, task.tid, task.pthread}];
    if (thread == nullptr) thread = &add_thread();
    return *(known = thread);
  }

  /// At the thread's last event, which is as long as the frames are known to have lasted.
  void close_above(Thread& thread, std::size_t depth, Exit exit) {
    for (; thread.stack.size() > depth; thread.stack.pop_back()) {
      if (receiver_ != nullptr) receiver_->leave(thread.at, exit, {});
    }
  }

  void restart(Thread& thread, Exit exit) {
    close_above(thread, 0, exit);
    thread.stretch.reset();
  }

  void lose(std::size_t stream, const Record& record) {
    const Journal::Loss& loss = journal_.losses[record.index];
    StreamState& state = streams_[stream];
    state.lost_until_ns = std::max(state.lost_until_ns, loss.until_ns);
    lost_until(stream) = std::max(lost_until(stream), loss.until_ns);
    const bool is_still_there = state.last != nullptr && state.last->stream == stream;
    if (is_still_there) restart(*state.last, Exit::cut);
    if (!loss.gap) return;
    if (!is_still_there && nobody_ == nullptr) nobody_ = &add_thread();
    CallMoment at = is_still_there ? state.last->at : nobody_->at;
    at.cpu = journal_.streams[stream].cpu;
    // Damage at the start of a stream has no time, and a timeline should not begin in 1970 for it.
    at.time_ns = std::max(record.time_ns, journal_.first_ns);
    Gap gap = *loss.gap;
    gap.tid = known(at.tid);
    if (record.time_ns > 0) gap.time_ns = record.time_ns;
    if (receiver_ != nullptr) receiver_->gap(at, gap, loss.discarded_events);
  }

  /// Any thread of the channel could have gone to the CPU that was losing events. One that was on the same
  /// other CPU before and after did not, if it had no time to or goes on just where it was.
  bool may_have_lost(const Thread& thread, std::size_t stream, const Record& record) {
    const std::uint64_t last_ns = thread.at.time_ns;
    if (lost_until(stream) <= last_ns) return false;
    if (stream != thread.stream || streams_[stream].lost_until_ns > last_ns) return true;
    return record.time_ns - last_ns >= round_trip_ns && !fits(thread, record);
  }

  void step(std::size_t stream, const Record& record) {
    Thread& thread = thread_for(stream, record);
    const Journal::Task& task = journal_.tasks[record.index];
    if (thread.stretch) {
      if (record.time_ns >= thread.exec_ns)
        restart(thread, Exit::unwound);
      else if (may_have_lost(thread, stream, record) || thread.stack.size() == deepest_stack)
        restart(thread, Exit::cut);
    }
    const std::string_view comm =
        task.comm.empty() ? journal_.images.name_of(task.pid) : std::string_view(task.comm);
    const CallMoment now{thread.at.thread, task.pid, task.tid, journal_.streams[stream].cpu, comm,
                         record.time_ns};
    if (!thread.stretch) begin_stretch(thread, now);
    // With neither threads nor call sites, nothing ties two events together.
    const bool is_alone = !task.names_thread() && record.call_site == 0;
    if (record.kind == Record::Kind::entry)
      enter(thread, now, {record.function, record.call_site});
    else if (!is_alone)
      leave(thread, now, record, task.names_thread());
    thread.at = now;
    thread.stream = stream;
    streams_[stream].last = &thread;
    if (is_alone) restart(thread, Exit::cut);
  }

  void begin_stretch(Thread& thread, const CallMoment& now) {
    thread.stretch = stretches_++;
    thread.exec_ns = journal_.images.next_exec(now.pid, now.time_ns);
    const auto found = hindsight_.found.find(stretches_ - 1);
    if (receiver_ == nullptr || found == hindsight_.found.end()) return;
    for (std::size_t count = 0; count < found->second.size(); ++count) {
      const std::span<const Call> frames = std::span(found->second).last(count + 1);
      show(thread, now, frames.front(), Entry::found);
      thread.found = frames;
    }
  }

  void show(const Thread& thread, const CallMoment& now, const Call& call, Entry entry) {
    const Call* below = thread.found.empty() ? nullptr : thread.found.data();
    if (!thread.stack.empty()) below = &thread.stack.back().call;
    const bool has_site = call.site != 0 && below != nullptr && !is_inlined_in(*below, call);
    receiver_->enter(now, naming_.function(now, call.function),
                     has_site ? &naming_.call_site(now, call.site) : nullptr, entry);
  }

  /// Returns the host of the new frame.
  std::uint64_t find_caller(Thread& thread, const Call& call) {
    if (thread.stack.empty() || call.site == 0) return call.function;
    Frame& top = thread.stack.back();
    if (is_inlined_in(top.call, call)) return top.host;
    if (receiver_ != nullptr && hindsight_.after_jumps.empty()) return call.function;
    const std::uint64_t owner = owner_of(call.site);
    if (owner == top.host) {
      if (receiver_ == nullptr) evidence_.confirmed.insert(call);
    } else if (hindsight_.after_jumps.contains(call)) {
      const auto caller = std::ranges::find(std::views::reverse(thread.stack), owner, &Frame::host).base();
      if (caller != thread.stack.begin())
        close_above(thread, static_cast<std::size_t>(caller - thread.stack.begin()), Exit::unwound);
    } else if (receiver_ == nullptr && owner != 0 && std::ranges::count(top.strange, call) == 0) {
      top.strange.push_back(call);
      evidence_.strange.insert(call);
    }
    return call.function;
  }

  void enter(Thread& thread, const CallMoment& now, const Call& call) {
    const std::uint64_t host = find_caller(thread, call);
    if (receiver_ != nullptr) show(thread, now, call, Entry::call);
    thread.stack.push_back({call, host});
  }

  /// Of the frame that an exit leaves, from 1; 0 if there is none. The site tells recursive calls apart.
  static std::size_t depth_of(const Thread& thread, const Record& exit) {
    if (exit.function == 0) return thread.stack.size();
    const Call call{exit.function, exit.call_site};
    const auto frame = std::ranges::find(std::views::reverse(thread.stack), call, &Frame::call);
    return static_cast<std::size_t>(frame.base() - thread.stack.begin());
  }

  /// A frame that returns was not skipped, whatever its calls looked like.
  void weigh_evidence(std::span<const Frame> leaving) {
    evidence_.refuted.insert(leaving.front().strange.begin(), leaving.front().strange.end());
    if (leaving.size() == 1) return;
    std::set<std::uint64_t> hosts;
    for (const Frame& frame : leaving) {
      for (const Call& call : frame.strange) {
        if (hosts.contains(owner_of(call.site))) evidence_.confirmed.insert(call);
      }
      hosts.insert(frame.host);
    }
  }

  void leave(Thread& thread, const CallMoment& now, const Record& record, bool is_one_thread) {
    if (const std::size_t depth = depth_of(thread, record); depth > 0) {
      if (receiver_ == nullptr) weigh_evidence(std::span(thread.stack).subspan(depth - 1));
      close_above(thread, depth, Exit::unwound);
      thread.stack.pop_back();
    } else {
      // Frames that are still open may be another fiber's, so this one is not put below them.
      if (!thread.stack.empty()) restart(thread, Exit::unwound);
      const Call call{record.function, record.call_site};
      if (!thread.found.empty())
        thread.found = thread.found.subspan(1);
      else if (receiver_ != nullptr)
        show(thread, now, call, Entry::found);
      else if (thread.stretch && is_one_thread && found_frames_++ < most_found_frames)
        learned_.found[*thread.stretch].push_back(call);
    }
    if (receiver_ != nullptr) receiver_->leave(now, Exit::ret, {});
  }

  const Journal& journal_;
  const Hindsight& hindsight_;
  Naming naming_;
  CallReceiver* receiver_;

  std::deque<Thread> threads_;
  std::vector<Thread*> thread_of_task_;
  std::map<std::tuple<std::uint32_t, std::int32_t, std::int32_t, std::uint64_t>, Thread*> named_threads_;
  std::map<std::pair<std::uint32_t, std::int32_t>, std::vector<Thread*>> strands_;  // By channel and pid.
  Thread* nobody_ = nullptr;
  std::vector<StreamState> streams_;
  std::vector<std::uint64_t> channel_lost_until_;
  std::uint64_t stretches_ = 0;

  Evidence evidence_;
  Hindsight learned_;
  std::size_t found_frames_ = 0;
};

Hindsight learn(const Journal& journal, const Hindsight& known) {
  RecordedPlaces unused;
  Replay pass(journal, known, unused, nullptr);
  pass.run();
  return pass.take_hindsight();
}

}  // namespace

Hindsight look_ahead(const Journal& journal) {
  Hindsight hindsight = learn(journal, {});
  // Closing frames earlier can change where stretches begin.
  if (!hindsight.after_jumps.empty()) hindsight.found = learn(journal, hindsight).found;
  return hindsight;
}

bool replay(const Journal& journal, const Hindsight& hindsight, RecordedPlaces& places,
            CallReceiver& receiver) {
  Replay pass(journal, hindsight, places, &receiver);
  pass.run();
  return !pass.has_strays();
}

}  // namespace tracedec::lttng
