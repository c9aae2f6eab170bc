#include "formats/profiles/callgrind.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/format.h>

#include "formats/profiles/amounts.h"
#include "formats/text/text.h"

namespace tracedec {
namespace {

/// A name is written once, and after that by its number.
class Names {
 public:
  std::string operator()(std::string_view name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, numbers_.size() + 1);
    if (!is_new) return fmt::format("({})", entry->second);
    const bool is_blank = name.find_first_not_of(' ') == std::string_view::npos;
    return fmt::format("({}) {}", entry->second, is_blank ? "???" : text::printable(name));
  }

 private:
  std::map<std::string_view, std::size_t> numbers_;
};

class Writer {
 public:
  Writer(const CallGraph& graph, Weight first, Sources& sources, Output& output)
      : graph_(graph), sources_(sources), output_(output), weights_(weights_in(graph.measures)) {
    std::ranges::stable_partition(weights_, [&](Weight weight) { return weight == first; });
  }

  void write_header(const std::string& comment) {
    output_.write(
        fmt::format("# callgrind format\nversion: 1\ncreator: tracedec\ndesc: Trace: {}\npositions: line\n",
                    text::printable(comment)));
    std::vector<std::string> events;
    for (const Weight weight : weights_) {
      std::string name = event_name(weight);
      while (std::ranges::count(events, name) != 0) name += 'X';
      output_.write(fmt::format("event: {} : {}\n", name, text::printable(graph_.measures.name_of(weight))));
      events.push_back(std::move(name));
    }
    output_.write(fmt::format("events: {}\nsummary:{}\n", fmt::join(events, " "), costs(graph_.sum)));
  }

  void write_function(const CallGraph::Name& name, const std::map<CallGraph::Line, CallGraph::Site>& sites) {
    output_.write("\nob=" + images_(name.image) + '\n');
    output_.write("fl=" + file(name.start.file) + '\n');
    output_.write("fn=" + functions_(name.function) + '\n');
    std::string_view present_file = name.start.file;
    for (const auto& [line, site] : sites) {
      const std::string_view own_file = line.file.empty() ? name.start.file : line.file;
      if (std::exchange(present_file, own_file) != own_file)
        output_.write((own_file == name.start.file ? "fe=" : "fi=") + file(own_file) + '\n');
      if (site.self != Weights{}) output_.write(fmt::format("{}{}\n", line.number, costs(site.self)));
      for (const auto& [callee, arc] : site.callees) write_arc(line.number, callee, arc);
    }
  }

  void write_totals() { output_.write("\ntotals:" + costs(graph_.sum) + '\n'); }

 private:
  /// Only letters and digits may stand in one.
  std::string event_name(Weight weight) const {
    constexpr auto common = std::to_array<std::string_view>({"Ir", "Cycles", "Samples", "Ns"});
    const auto index = static_cast<std::size_t>(weight);
    if (index < common.size()) return std::string(common[index]);
    std::string name(graph_.measures.name_of(weight));
    std::erase_if(name, [](unsigned char letter) { return letter > 0x7f || std::isalnum(letter) == 0; });
    return name.empty() || std::isdigit(name.front()) != 0 ? 'E' + name : name;
  }

  std::string costs(const Weights& weights) const {
    std::string line;
    for (const Weight weight : weights_) fmt::format_to(std::back_inserter(line), " {}", weights[weight]);
    return line;
  }

  std::string file(std::string_view recorded) {
    return files_(recorded.empty() ? recorded : std::string_view(sources_.file(recorded).path));
  }

  void write_arc(std::uint32_t line, const CallGraph::Name& callee, const CallGraph::Arc& arc) {
    output_.write("cob=" + images_(callee.image) + '\n');
    output_.write("cfi=" + file(callee.start.file) + '\n');
    output_.write("cfn=" + functions_(callee.function) + '\n');
    // A call from before the trace was not counted, but after `calls=0` callgrind_annotate takes the cost for
    // the caller's own.
    output_.write(fmt::format("calls={} {}\n{}{}\n", std::max<std::uint64_t>(arc.calls, 1),
                              callee.start.number, line, costs(arc.total)));
  }

  const CallGraph& graph_;
  Sources& sources_;
  Output& output_;
  std::vector<Weight> weights_;
  Names images_;
  Names files_;
  Names functions_;
};

}  // namespace

void write_callgrind(const CallGraph& graph, Weight first, const std::string& comment, Sources& sources,
                     Output& output) {
  Writer writer(graph, first, sources, output);
  writer.write_header(comment);
  for (const auto& [name, sites] : graph.functions) writer.write_function(name, sites);
  writer.write_totals();
}

}  // namespace tracedec
