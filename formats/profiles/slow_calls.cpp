#include "formats/profiles/slow_calls.h"

#include <fmt/format.h>

#include "formats/profiles/amounts.h"
#include "formats/text/table.h"
#include "formats/text/text.h"

namespace tracedec {
namespace {

using Callee = SlowCall::Callee;

class SlowCallWriter {
 public:
  SlowCallWriter(std::uint64_t median, Weight unit, const Measures& measures,
                 const listing::Spelling& spelling, Output& output)
      : median_(median), unit_(unit), measures_(measures), spelling_(spelling), output_(output) {}

  void write_json(const SlowCall& call, std::size_t rank) {
    const auto timed = [&](std::uint64_t time_ns) {
      return spelling_.number_if(call.off_cpu_ns.has_value(), time_ns);
    };
    std::vector<std::string> callees;
    for (const Callee& callee : call.callees) {
      const bool is_own = callee.name.empty();
      callees.push_back(fmt::format(
          R"({{"name":{},"depth":{},"calls":{},"median_calls":{},"duration":{},"median":{},"difference":{},)"
          R"("traced_ns":{}}})",
          spelling_.text(callee.name), callee.depth, spelling_.number_if(!is_own, callee.calls),
          spelling_.number_if(!is_own, callee.median_calls), callee.spent[unit_], callee.median_spent[unit_],
          static_cast<std::int64_t>(callee.spent[unit_] - callee.median_spent[unit_]),
          timed(callee.spent.traced.traced_ns)));
    }
    const Totals& traced = call.spent.traced;
    output_.write(fmt::format(
        R"({{"type":"slow_call","rank":{},"name":{},"pid":{},"tid":{},"comm":{},"unit":"{}","duration":{},)"
        R"("median":{},"start_ns":{},"end_ns":{},"window":{},"on_cpu_ns":{},"off_cpu_ns":{},"traced_ns":{},)"
        R"("switches":{},"instructions":{},"cycles":{},"stack":[{}],"callees":[{}]}})"
        "\n",
        rank, spelling_.text(call.stack.front().scope->name), spelling_.number(call.thread.pid),
        spelling_.number(call.thread.tid), spelling_.text(call.thread.comm), unit_name(unit_),
        call.spent[unit_], median_, spelling_.number(call.from_ns), spelling_.number(call.to_ns),
        spelling_.text(window(call)), timed(call.spent.wall_ns - call.off_cpu_ns.value_or(0)),
        timed(call.off_cpu_ns.value_or(0)), timed(traced.traced_ns), spelling_.number(call.switches),
        spelling_.number_if(measures_.has(Weight::instructions), traced.instructions),
        spelling_.number_if(measures_.has(Weight::cycles), traced.cycles), stack(call),
        fmt::join(callees, ",")));
  }

  void write_text(const SlowCall& call, std::size_t rank) {
    std::string title = fmt::format("{}. {}", rank, amount_with_unit(unit_, call.spent[unit_]));
    if (median_ > 0) {
      title += fmt::format(", {:.1f} times the median",
                           static_cast<double>(call.spent[unit_]) / static_cast<double>(median_));
    }
    if (call.thread.tid)
      title += fmt::format(", in {} {}", spelling_.text(call.thread.comm), *call.thread.tid);
    output_.write('\n' + text::styled(title, text::Style::branch, spelling_.color) + '\n');

    std::vector<std::string> facts;
    for (const Weight weight : {Weight::instructions, Weight::cycles}) {
      if (measures_.has(weight) && weight != unit_)
        facts.push_back(amount_with_unit(weight, call.spent[weight]));
    }
    if (call.off_cpu_ns) facts.insert(facts.begin(), time_on_cpu(call));
    if (!facts.empty()) output_.write(fmt::format("{}\n", fmt::join(facts, "; ")));
    if (call.from_ns) {
      output_.write(fmt::format("--time {}{}\n", window(call),
                                call.thread.tid ? fmt::format(" --tid {}", *call.thread.tid) : ""));
    }
    output_.write(stack(call));
    if (!call.callees.empty()) text::write_table(columns_of(call.callees), spelling_.color, output_);
  }

 private:
  static std::string window(const SlowCall& call) {
    return call.from_ns && call.to_ns ? text::seconds(call.window_ns) + ',' + text::seconds(*call.to_ns) : "";
  }

  static std::string time_on_cpu(const SlowCall& call) {
    const std::string on = text::duration(call.spent.wall_ns - call.off_cpu_ns.value_or(0));
    const std::string off = text::duration(call.off_cpu_ns.value_or(0));
    if (!call.switches) return fmt::format("{} on the CPU and traced, {} off it or not traced", on, off);
    return fmt::format("{} on the CPU ({} traced), {} off it in {}", on,
                       text::duration(call.spent.traced.traced_ns), off,
                       text::counted(*call.switches, "wait"));
  }

  std::string stack(const SlowCall& call) const {
    std::vector<std::string> frames;
    frames.reserve(call.stack.size());
    for (const auto& [scope, file, line, inferred] : call.stack)
      frames.push_back(spelling_.frame(*scope, file, line, inferred));
    return fmt::format("{}", fmt::join(frames, spelling_.frame_separator()));
  }

  std::vector<text::Column> columns_of(const std::vector<Callee>& callees) const {
    const auto difference = [&](const Callee& callee) {
      const std::uint64_t slow = callee.spent[unit_];
      const std::uint64_t median = callee.median_spent[unit_];
      return slow >= median ? '+' + amount(unit_, slow - median) : '-' + amount(unit_, median - slow);
    };
    const auto calls = [](const Callee& callee) {
      if (callee.calls + callee.median_calls == 0) return std::string();
      return text::grouped(callee.calls) + " / " + text::grouped(callee.median_calls);
    };
    const auto name = [&](const Callee& callee) {
      const bool has_waited = unit_ == Weight::time && callee.spent.untraced_ns() > callee.spent.wall_ns / 10;
      return fmt::format(
          "{:{}}{}{}", "", 2 * (callee.depth - 1),
          callee.name.empty() ? "(its own code)" : spelling_.function(callee.name),
          has_waited ? "  [" + text::duration(callee.spent.untraced_ns()) + " not traced]" : "");
    };
    return {text::column_of("difference", callees, difference),
            text::column_of("this call", callees,
                            [&](const Callee& one) { return amount(unit_, one.spent[unit_]); }),
            text::column_of("median call", callees,
                            [&](const Callee& one) { return amount(unit_, one.median_spent[unit_]); }),
            text::column_of("calls", callees, calls), text::column_of("callee", callees, name, false)};
  }

  std::uint64_t median_;
  Weight unit_;
  const Measures& measures_;
  const listing::Spelling& spelling_;
  Output& output_;
};

}  // namespace

void write_slow_calls(std::span<const SlowCall> calls, std::uint64_t median, Weight unit,
                      const Measures& measures, const listing::Spelling& spelling, Output& output) {
  SlowCallWriter writer(median, unit, measures, spelling, output);
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (spelling.json) {
      writer.write_json(calls[i], i + 1);
    } else {
      writer.write_text(calls[i], i + 1);
    }
  }
}

}  // namespace tracedec
