#include "formats/listing/timeline_listing.h"

#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "core/by_id.h"
#include "formats/profiles/amounts.h"

namespace tracedec::listing {
namespace {

using enum Field;
using text::Style;

constexpr std::array sample_fields{time, cpu,   pid, tid,          comm,   ip,
                                   sym,  image, src, instructions, cycles, stack};
constexpr std::array entry_fields{time, cpu, pid, tid, comm, ip, kind, sym, image, src, depth};
constexpr std::array exit_fields{time, cpu,   pid, tid,   comm,         ip,     kind,
                                 sym,  image, src, depth, instructions, cycles, duration};

std::string_view kind_of(const FrameEvent& event) {
  return event.exit ? name(*event.exit) : name(event.entry);
}

class TimelineListing final : public TimelineWriter {
 public:
  TimelineListing(Spelling spelling, FrameWords words, Output& output)
      : spelling_(std::move(spelling)), words_(words), output_(output) {}

  void write(const Batch& thread, const Sample& sample) override {
    begin_line(thread, sample.time_ns, thread.cpu);
    if (!spelling_.is_readable()) {
      write_fields("sample", sample_fields, [&](Field field) { write_field(field, sample); });
      if (spelling_.json && !sample.event.empty())
        write_all(R"(,"event":)", spelling_.text(sample.event), R"(,"period":)",
                  std::to_string(sample.period), R"(,"samples":)",
                  std::to_string((*sample.weights)[Weight::samples]), R"(,"counters":)",
                  json_counters(*sample.weights, *sample.measures, spelling_));
      if (spelling_.json && spelling_.fields.empty() && sample.duration_ns)
        write_all(R"(,"duration":)", std::to_string(*sample.duration_ns));
      return end_fields();
    }
    write_prefix();
    write_all(spelling_.address(sample.ip), "  ", amounts_of(sample), "\n");
    write_stack(sample.stack);
    output_.write("\n");
  }

  void write(const Batch& thread, const FrameEvent& event) override {
    const bool is_call = words_ == FrameWords::call_and_return;
    if (is_call && event.exit == Exit::end) return;
    begin_line(thread, event.time_ns, event.cpu);
    if (spelling_.is_readable()) return write_readable(event);
    const auto write_one = [&](Field field) { write_field(field, event); };
    if (event.exit) {
      write_fields(is_call ? "return" : "leave", exit_fields, write_one);
    } else {
      write_fields(is_call ? "call" : "enter", entry_fields, write_one);
    }
    if (spelling_.json) {
      output_.write(event.scope->is_inlined() ? R"(,"inlined":true)" : R"(,"inlined":false)");
      output_.write(event.inferred ? R"(,"inferred":true)" : R"(,"inferred":false)");
    }
    end_fields();
  }

  void write(const Batch& /*thread*/, const Gap& gap) override {
    output_.set_owner({.is_gap = true});
    output_.write(spelling_.gap_line(gap));
  }

  bool is_open() const override { return output_.is_open(); }

 private:
  struct ScopeText {
    std::string name;
    std::string image;
  };

  void begin_line(const Batch& batch, std::optional<std::uint64_t> time_ns,
                  std::optional<std::int32_t> on_cpu) {
    output_.set_owner({batch.thread, batch.tid, time_ns});
    const bool same_thread = has_begun_ && std::tie(shown_.cpu, shown_.pid, shown_.tid, shown_.comm) ==
                                               std::tie(on_cpu, batch.pid, batch.tid, batch.comm);
    if (same_thread && shown_.time_ns == time_ns) return;
    has_begun_ = true;
    shown_ = {.time_ns = time_ns, .cpu = on_cpu, .pid = batch.pid, .tid = batch.tid, .comm = batch.comm};
    for (std::size_t i = 0; i < (same_thread ? 1 : batch_field_count); ++i)
      fillings_[i] = spelling_.batch_field(static_cast<Field>(i), shown_);
  }

  std::string amounts_of(const Sample& sample) const {
    std::string amounts;
    const auto add = [&](const std::string& amount) {
      amounts.append(amounts.empty() ? "" : ", ") += amount;
    };
    if (sample.event.empty()) {
      if (sample.instructions) add(text::counted(*sample.instructions, "instruction"));
      if (sample.cycles) add(text::counted(*sample.cycles, "cycle"));
      if (sample.duration_ns) add(text::duration(*sample.duration_ns));
      return amounts;
    }
    const Weights& weights = *sample.weights;
    if (weights[Weight::samples] > 1) add(text::counted(weights[Weight::samples], "sample"));
    add(text::grouped(sample.period) + ' ' + spelling_.text(sample.event));
    for (std::size_t i = 0; i < sample.measures->counters.size(); ++i) {
      const std::string& counter = sample.measures->counters[i];
      if (counter != sample.event && weights[counter_weight(i)] > 0)
        add(text::grouped(weights[counter_weight(i)]) + ' ' + spelling_.text(counter));
    }
    return amounts;
  }

  void write_prefix() {
    for (const Field field : {time, comm, tid, cpu})
      output_.write(fillings_[static_cast<std::size_t>(field)]);
  }

  template <typename WriteValue>
  void write_fields(std::string_view type, std::span<const Field> defaults, const WriteValue& write_own) {
    if (spelling_.json) write_all(R"({"type":")", type, "\"");
    std::string_view separator;
    for (const Field field : spelling_.fields.empty() ? defaults : spelling_.fields) {
      if (spelling_.json) {
        write_all(",\"", name_of(field), "\":");
      } else {
        output_.write(std::exchange(separator, "\t"));
      }
      if (field <= comm) {
        output_.write(fillings_[static_cast<std::size_t>(field)]);
      } else {
        write_own(field);
      }
    }
  }
  void end_fields() { output_.write(spelling_.json ? "}\n" : "\n"); }

  template <typename... Texts>
  void write_all(const Texts&... texts) {
    (output_.write(texts), ...);
  }

  const ScopeText& text_of(const Scope& scope) {
    ScopeText& known = scopes_[scope.id];
    if (known.name.empty()) known = {spelling_.function(scope.name), spelling_.text(scope.function->image)};
    return known;
  }

  void write_stack(std::span<const StackPart> parts) {
    output_.write(spelling_.stack_start());
    for (const StackPart& part : parts) {
      if (&part != parts.data()) output_.write(spelling_.frame_separator());
      if (part.hidden > 0) {
        output_.write(spelling_.frames(part));
        continue;
      }
      std::string& known = frames_[2 * std::size_t{part.location->id} + (part.inferred ? 1 : 0)];
      if (known.empty()) known = spelling_.frames(part);
      output_.write(known);
    }
    output_.write(spelling_.stack_end());
  }

  void write_field(Field field, const Sample& sample) {
    const Location& location = *sample.location;
    const Scope* real = location.scope;
    while (real->is_inlined()) real = real->parent;
    const StackPart own{&location};
    switch (field) {
      case ip: return output_.write(spelling_.address(sample.ip));
      case sym:
        return output_.write(real->function->coverage != Coverage::out_of_range ? text_of(*real).name
                                                                                : spelling_.unknown());
      case image: return output_.write(text_of(*real).image);
      case src: return output_.write(spelling_.source(location.file, location.line));
      case inlines: return write_stack({&own, 1});
      case instructions: return output_.write(spelling_.number(sample.instructions));
      case cycles: return output_.write(spelling_.number(sample.cycles));
      case duration: return output_.write(spelling_.time(sample.duration_ns));
      case stack: return write_stack(sample.stack);
      default: return output_.write(spelling_.unknown());
    }
  }

  void write_field(Field field, const FrameEvent& event) {
    if (field == instructions && event.exit) return output_.write(spelling_.number(event.instructions));
    if (field == cycles && event.exit) return output_.write(spelling_.number(event.cycles));
    switch (field) {
      case ip: return output_.write(spelling_.address(event.ip));
      case kind:
        return spelling_.json ? write_all("\"", kind_of(event), "\"") : output_.write(kind_of(event));
      case sym: return output_.write(text_of(*event.scope).name);
      case image: return output_.write(text_of(*event.scope).image);
      case src: return output_.write(spelling_.source(event.call_file, event.call_line));
      case depth: return output_.write(std::to_string(event.depth));
      case duration: return output_.write(spelling_.time(event.duration_ns));
      default: return output_.write(spelling_.unknown());
    }
  }

  void write_readable(const FrameEvent& event) {
    // Deep recursion would push all else off the screen.
    constexpr std::uint32_t deepest_indent = 40;
    write_prefix();
    output_.write(std::string(2 * std::size_t{std::min(event.depth - 1, deepest_indent)}, ' '));
    if (event.depth - 1 > deepest_indent) output_.write(fmt::format("[{}] ", event.depth));
    write_all(event.exit ? "<- " : "-> ",
              text::styled(text_of(*event.scope).name, Style::name, spelling_.color && !event.exit));

    const bool is_plain = event.exit ? event.exit == Exit::ret || event.exit == Exit::inlined
                                     : event.entry == Entry::call || event.entry == Entry::inlined;
    if (!is_plain)
      output_.write(text::styled(fmt::format(" [{}]", kind_of(event)), Style::branch, spelling_.color));
    std::string notes = event.scope->is_inlined() ? " (inlined)" : "";
    if (!event.exit && !event.call_file.empty())
      notes += "  from " + spelling_.source(event.call_file, event.call_line);
    std::string_view separator = "  ";
    const auto add = [&](const std::string& amount) {
      notes.append(std::exchange(separator, ", ")) += amount;
    };
    if (event.instructions) add(text::counted(*event.instructions, "instruction"));
    if (event.cycles) add(text::counted(*event.cycles, "cycle"));
    if (event.duration_ns) add(text::duration(*event.duration_ns));
    write_all(text::styled(notes, Style::faint, spelling_.color && !notes.empty()), "\n");
  }

  Spelling spelling_;
  FrameWords words_;
  Output& output_;
  bool has_begun_ = false;
  Batch shown_;  // What `fillings_` are of.
  std::array<std::string, batch_field_count> fillings_;
  ById<ScopeText> scopes_;
  ById<std::string> frames_;  // Two for each location: as it is, and inferred.
};

}  // namespace

std::unique_ptr<TimelineWriter> make_timeline_listing(const Spelling& spelling, FrameWords words,
                                                      Output& output) {
  return std::make_unique<TimelineListing>(spelling, words, output);
}

}  // namespace tracedec::listing
