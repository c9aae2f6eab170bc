#include "formats/profiles/annotation_listing.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "core/files.h"
#include "core/names.h"
#include "formats/profiles/amounts.h"
#include "formats/text/text.h"

namespace tracedec {
namespace {

using Instruction = Annotation::Instruction;
using listing::Spelling;
using text::Style;

double taken_rate(const Instruction& instruction) {
  return static_cast<double>(instruction.taken) /
         static_cast<double>(instruction.taken + instruction.not_taken);
}

bool is_decided(const Instruction& instruction) { return instruction.taken + instruction.not_taken > 0; }

/// `instructions` is the key of that weight.
std::string json_weights(const Weights& weights, const Measures& measures, std::string_view instructions,
                         const Spelling& json) {
  const auto value = [&](Weight weight) { return json.number_if(measures.has(weight), weights[weight]); };
  return fmt::format(R"("{}":{},"cycles":{},"samples":{},"time_ns":{},"counters":{})", instructions,
                     value(Weight::instructions), value(Weight::cycles), value(Weight::samples),
                     value(Weight::time), json_counters(weights, measures, json));
}

void write_json(const Annotation& body, const Measures& measures, Sources& sources, const Spelling& json,
                Output& output) {
  const Function& function = *body.scope->function;
  output.write(fmt::format(R"({{"type":"function","name":{},"image":{},"inlined":{},"sym":{},{}}})"
                           "\n",
                           json.text(body.scope->name), json.text(function.image), body.scope->is_inlined(),
                           json.text(function.name),
                           json_weights(body.self, measures, "instructions", json)));
  for (const Instruction& instruction : body.instructions) {
    const Location& at = *instruction.location;
    const bool decided = is_decided(instruction);
    output.write(fmt::format(
        R"({{"type":"insn","ip":{},"insn":{},"target":{},{},"taken":{},"taken_rate":{},"src":{},"source":{},)"
        R"("inline":[{}]}})"
        "\n",
        json.address(instruction.address), json.text(instruction.text),
        json.text(instruction.target != nullptr ? instruction.target->name : ""),
        json_weights(instruction.self, measures, "executions", json),
        json.number_if(decided, instruction.taken),
        decided ? fmt::format("{}", taken_rate(instruction)) : json.unknown(), json.source(at.file, at.line),
        json.text(at.file.empty() ? "" : sources.file(at.file).line(at.line)), json.frames({&at})));
  }
}

/// Without indentation, and short enough for a line among instructions.
std::string trimmed(std::string_view source) {
  constexpr std::size_t longest = 200;
  source.remove_prefix(std::min(source.find_first_not_of(" \t"), source.size()));
  std::size_t size = std::min(source.size(), longest);
  while (size > 0 && size < source.size() && (source[size] & 0xc0) == 0x80) --size;
  std::string line(source.substr(0, size));
  std::ranges::replace(line, '\t', ' ');
  return text::printable(line) + (size < source.size() ? "..." : "");
}

class TextWriter {
 public:
  TextWriter(const Annotations& all, Sources& sources, const Spelling& spelling, Output& output)
      : all_(all), sources_(sources), spelling_(spelling), output_(output) {
    for (const Weight weight : {Weight::instructions, Weight::cycles, Weight::samples}) {
      if (all.measures.has(weight) || weight == all.weight) shown_.push_back(weight);
    }
    if (std::ranges::count(shown_, all.weight) == 0) shown_.push_back(all.weight);
  }

  void write(const Annotation& body) {
    output_.write(heading(body));
    widths_.clear();
    std::vector<std::string> titles;
    for (const Weight weight : shown_) {
      const bool is_exact = weight == Weight::instructions && !all_.measures.has(Weight::samples);
      titles.push_back(is_exact ? "executions" : text::printable(all_.measures.name_of(weight)));
      widths_.push_back(titles.back().size());
      for (const Instruction& instruction : body.instructions)
        widths_.back() = std::max(widths_.back(), amount(weight, instruction.self[weight]).size());
    }
    const std::string titled = counts("self", titles, "taken");
    output_.write(styled(titled + "address", Style::faint) + '\n');

    const Location* last = nullptr;
    for (const Instruction& instruction : body.instructions) {
      if (std::exchange(last, instruction.location) != instruction.location)
        write_source(*last, *body.scope, titled.size());
      write_instruction(instruction, body.self[all_.weight]);
    }
  }

 private:
  std::string styled(std::string_view text, Style style) const {
    return text::styled(text, style, spelling_.color);
  }

  std::string heading(const Annotation& body) const {
    const Scope& scope = *body.scope;
    std::string name = spelling_.function(scope.name);
    if (scope.is_inlined()) {
      name += " inlined into " + spelling_.function(scope.function->name);
      if (!scope.call_file.empty()) name += " from " + spelling_.source(scope.call_file, scope.call_line);
    }
    std::vector<std::string> sums;
    sums.reserve(shown_.size());
    for (const Weight weight : shown_)
      sums.push_back(amount(weight, body.self[weight]) + ' ' +
                     text::printable(all_.measures.name_of(weight)));
    return fmt::format("# {} ({})\n# {}; {:.2f}% of all {}\n", name,
                       spelling_.text(file_name(scope.function->image)), fmt::join(sums, ", "),
                       per_cent(body.self[all_.weight], all_.sum[all_.weight]),
                       text::printable(all_.measures.name_of(all_.weight)));
  }

  std::string counts(std::string_view self, const std::vector<std::string>& amounts,
                     std::string_view taken) const {
    std::string line = fmt::format("{:>7}  ", self);
    for (std::size_t i = 0; i < amounts.size(); ++i) line += fmt::format("{:>{}}  ", amounts[i], widths_[i]);
    return all_.measures.has(Weight::samples) ? line : line + fmt::format("{:>6}  ", taken);
  }

  void write_source(const Location& at, const Scope& body, std::size_t indent) {
    std::string line;
    if (!at.file.empty()) line = spelling_.source(at.file, at.line);
    std::vector<std::string> inlined;
    for (const Scope* scope = at.scope; scope != &body; scope = scope->parent)
      inlined.push_back(spelling_.full_names ? spelling_.text(scope->name)
                                             : spelling_.text(brief(scope->name)));
    if (!inlined.empty()) line += fmt::format(" [{}]", fmt::join(inlined, " in "));
    if (line.empty()) return;
    const std::string source = at.file.empty() ? "" : trimmed(sources_.file(at.file).line(at.line));
    output_.write(fmt::format("{:{}}{}{}\n", "", indent, styled(line, Style::branch),
                              source.empty() ? "" : "  " + styled(source, Style::name)));
  }

  static std::string brief(std::string_view name) { return shortened(without_parameters(name)); }

  void write_instruction(const Instruction& instruction, std::uint64_t whole) {
    constexpr double hot = 5;
    const bool has_run = instruction.self != Weights{};
    std::vector<std::string> amounts;
    amounts.reserve(shown_.size());
    for (const Weight weight : shown_)
      amounts.push_back(has_run ? amount(weight, instruction.self[weight]) : "");
    const double share = per_cent(instruction.self[all_.weight], whole);
    const std::string numbers =
        counts(has_run ? fmt::format("{:.2f}%", share) : "", amounts,
               is_decided(instruction) ? fmt::format("{:.1f}%", 100 * taken_rate(instruction)) : "");
    const std::string code = fmt::format(
        "  {:x}  {}{}", instruction.address, spelling_.text(instruction.text),
        instruction.target != nullptr ? "  <" + spelling_.function(instruction.target->name) + '>' : "");
    output_.write(share >= hot ? styled(numbers, Style::alarm) : numbers);
    output_.write((has_run ? code : styled(code, Style::faint)) + '\n');
  }

  const Annotations& all_;
  Sources& sources_;
  const Spelling& spelling_;
  Output& output_;
  std::vector<Weight> shown_;
  std::vector<std::size_t> widths_;  // For each of them.
};

}  // namespace

void write_annotations(const Annotations& annotations, Sources& sources, const Spelling& spelling,
                       Output& output) {
  TextWriter writer(annotations, sources, spelling, output);
  for (const Annotation& body : annotations.bodies) {
    if (spelling.json) {
      write_json(body, annotations.measures, sources, spelling, output);
    } else {
      if (&body != annotations.bodies.data()) output.write("\n");
      writer.write(body);
    }
  }
}

}  // namespace tracedec
