// The format has nothing but frames, and a gap has no width on an axis of what was traced. So a gap is an
// empty frame where it happened. If it ended the stack, all up to the next such gap also lies under one more
// root.

#include "formats/timelines/speedscope.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include <fmt/compile.h>
#include <fmt/format.h>

#include "formats/documents/json.h"
#include "formats/text/backlog.h"
#include "formats/text/text.h"
#include "formats/timelines/labels.h"

namespace tracedec::speedscope {
namespace {

class Writer final : public TimelineFile {
 public:
  Writer(Setup setup, Output& output) : setup_(std::move(setup)), output_(output) {}

  bool is_open() const override { return output_.is_open() && !backlog_.error(); }
  bool is_empty() const override {
    return std::ranges::none_of(profiles_, [](const ThreadProfile& each) { return each.end > each.start; });
  }

  void write(const Batch& batch, const FrameEvent& event) override {
    const std::uint64_t at = position_of(event.totals);
    ThreadProfile& profile = profile_for(batch, false, at);
    profile.end = std::max(profile.end, at);
    Thread& thread = threads_[batch.thread];
    if (!event.exit && event.depth == 1 && at >= thread.last_gap_at) {
      if (const auto cause = std::exchange(thread.last_gap, std::nullopt))
        change_root(profile, frame_called(fmt::format("[after gap: {}]", name(*cause))));
    }
    write_event(profile, event.exit ? 'C' : 'O', frame_of(*event.scope));
  }

  void write(const Batch& batch, const Sample& sample) override {
    const std::uint64_t weight = (*sample.weights)[setup_.weight];
    if (weight == 0) return;
    ThreadProfile& profile = profile_for(batch, true, 0);
    const std::string_view separator = std::exchange(profile.has_items, true) ? "," : "";
    profile.end += weight;
    scopes_of(sample.stack, scopes_);
    std::string stack;
    for (const Scope* scope : scopes_)
      stack.append(stack.empty() ? "" : ",") += std::to_string(frame_of(*scope));
    write_part(profile.part, fmt::format("{}\n[{}]", separator, stack));
    write_part(profile.part + 1, fmt::format("{}{}", separator, weight));
  }

  void note_totals(const Batch& batch, const Totals& totals) override {
    threads_[batch.thread].position = position_of(totals);
  }

  void write(const Batch& batch, const Gap& gap) override {
    Thread& thread = threads_[batch.thread];
    ++gaps_;
    ++thread.gaps;
    thread.last_gap = gap.cause;
    thread.last_gap_at = thread.position;
    if (!thread.profile || profiles_[*thread.profile].is_sampled) return;
    // Where the profile has got to: frames that were entered since may be yet to come.
    const std::size_t frame = frame_called(fmt::format("[gap: {}]", name(gap.cause)));
    for (const char type : {'O', 'C'}) write_event(profiles_[*thread.profile], type, frame);
  }

  std::optional<Error> finish() override {
    for (ThreadProfile& profile : profiles_) end_profile(profile);
    const auto busiest = std::ranges::max_element(
        profiles_, {}, [](const ThreadProfile& each) { return each.end - each.start; });
    output_.write(fmt::format(R"(],"activeProfileIndex":{},"name":{},"shared":{{"frames":[)",
                              busiest - profiles_.begin(),
                              json::quoted(labels::clean(setup_.title) + count_of(gaps_))));
    for (const std::string* frame : frames_) {
      output_.write(frame == frames_.front() ? "\n" : ",\n");
      output_.write(*frame);
    }
    output_.write("]}}\n");
    output_.flush();
    return backlog_.error();
  }

 private:
  struct Thread {
    std::optional<std::size_t> profile{};
    std::uint64_t gaps = 0;
    std::optional<GapCause> last_gap{};  // Until the next root.
    std::uint64_t last_gap_at = 0;
    std::uint64_t position = 0;
  };
  struct ThreadProfile {
    std::size_t part = 0;  // For its events or stacks. The next has the weights.
    std::uint32_t thread = 0;
    bool is_sampled = false;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    bool has_items = false;
    std::optional<std::size_t> root{};
    std::string comm{};
    std::string name{};
  };

  static std::string count_of(std::uint64_t gaps) {
    return gaps > 0 ? ", " + text::counted(gaps, "gap") : "";
  }

  std::uint64_t position_of(const Totals& totals) const {
    if (setup_.weight == Weight::time) return totals.traced_ns;
    return setup_.weight == Weight::cycles ? totals.cycles : totals.instructions;
  }

  /// The first part need not wait.
  void write_part(std::size_t part, std::string_view bytes) {
    if (part == 0) return output_.write(bytes);
    backlog_.write(part, bytes);
  }

  ThreadProfile& profile_for(const Batch& batch, bool is_sampled, std::uint64_t start) {
    std::optional<std::size_t>& index = threads_[batch.thread].profile;
    if (!index) {
      index = profiles_.size();
      profiles_.push_back({2 * *index, batch.thread, is_sampled, start, start});
      write_part(2 * *index, *index > 0
                                 ? ",\n"
                                 : R"({"$schema":"https://www.speedscope.app/file-format-schema.json",)"
                                   R"("exporter":"tracedec","profiles":[)");
      write_part(2 * *index,
                 is_sampled ? R"({"type":"sampled","samples":[)" : R"({"type":"evented","events":[)");
    }
    ThreadProfile& profile = profiles_[*index];
    if (profile.name.empty() || profile.comm != batch.comm) {
      profile.comm = batch.comm;
      profile.name = labels::thread(batch);
    }
    return profile;
  }

  void write_event(ThreadProfile& profile, char type, std::size_t frame) {
    std::array<char, 96> line{};
    const char* end = fmt::format_to(
        line.data(), FMT_COMPILE(",\n{{\"type\":\"{}\",\"frame\":{},\"at\":{}}}"), type, frame, profile.end);
    write_part(profile.part, {line.data() + (std::exchange(profile.has_items, true) ? 0 : 1), end});
  }

  void change_root(ThreadProfile& profile, std::optional<std::size_t> root) {
    if (profile.root) write_event(profile, 'C', *profile.root);
    profile.root = root;
    if (root) write_event(profile, 'O', *root);
  }

  void end_profile(ThreadProfile& profile) {
    change_root(profile, std::nullopt);
    backlog_.copy(profile.part, output_);
    if (profile.is_sampled) {
      output_.write(R"(],"weights":[)");
      backlog_.copy(profile.part + 1, output_);
    }
    const std::string name = fmt::format("{}, by {}{}", profile.name, labels::clean(setup_.weight_name),
                                         count_of(threads_[profile.thread].gaps));
    output_.write(fmt::format(R"(],"name":{},"unit":"{}","startValue":{},"endValue":{}}})",
                              json::quoted(name), setup_.weight == Weight::time ? "nanoseconds" : "none",
                              profile.start, profile.end));
  }

  std::size_t frame_called(const std::string& name, std::string_view image = {}) {
    const std::string file = image.empty() ? "" : R"(,"file":)" + json::quoted(labels::clean(image));
    const auto [entry, is_new] = frame_numbers_.try_emplace(
        fmt::format(R"({{"name":{}{}}})", json::quoted(name), file), frames_.size());
    if (is_new) frames_.push_back(&entry->first);
    return entry->second;
  }

  std::size_t frame_of(const Scope& scope) {
    std::optional<std::size_t>& known = by_scope_[scope.id];
    if (!known) known = frame_called(labels::frame(scope, setup_.full_names), scope.function->image);
    return *known;
  }

  Setup setup_;
  Output& output_;
  Backlog backlog_;
  ById<Thread> threads_;
  std::vector<ThreadProfile> profiles_;
  std::uint64_t gaps_ = 0;
  std::unordered_map<std::string, std::size_t> frame_numbers_;  // By their JSON.
  std::vector<const std::string*> frames_;
  ById<std::optional<std::size_t>> by_scope_;
  std::vector<const Scope*> scopes_;
};

}  // namespace

std::unique_ptr<TimelineFile> make_writer(Setup setup, Output& output) {
  return std::make_unique<Writer>(std::move(setup), output);
}

}  // namespace tracedec::speedscope
