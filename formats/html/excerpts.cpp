#include "formats/html/excerpts.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

namespace tracedec::html {
namespace {

constexpr std::size_t context_lines = 4;
constexpr std::size_t longest_line = 300;
constexpr std::size_t most_callees = 3;

struct Line {
  Weights self{};
  Weights total{};
  std::map<Catalog::Number, std::uint64_t> callees{};
};
/// Of one function, by file and number.
using Lines = std::map<std::pair<std::string_view, std::uint32_t>, Line>;

/// The nodes that call a function which is on their stack. As a stack has no call site twice, what was called
/// from deeper in the recursion seems to be called by them.
std::vector<bool> recursive_sites(const std::vector<Profile::Node>& nodes) {
  std::vector<bool> recurses(nodes.size());
  for (const Profile::Node& node : std::span(nodes).subspan(1)) {
    if (node.scope->is_inlined()) continue;
    for (auto above = node.parent; above != Profile::root && !recurses[node.parent];
         above = nodes[above].parent)
      recurses[node.parent] = nodes[above].scope->function == node.scope->function;
  }
  return recurses;
}

std::vector<Lines> lines_by_function(const Contents& contents, const Catalog& catalog) {
  std::vector<Lines> functions(catalog.size());
  for (const Report::Row& row : contents.by_line.rows) {
    const std::optional<Catalog::Number> number = catalog.find(row);
    if (!number) continue;
    Line& line = functions[*number][{row.file, row.line}];
    line.self += row.self;
    line.total += row.total;
  }

  const std::vector<Profile::Node>& nodes = contents.lines.nodes;
  const std::vector<bool> recurses = recursive_sites(nodes);
  std::vector<std::uint64_t> below(nodes.size());
  for (const Profile::Count& count : contents.lines.counts)
    below[count.node] += count.self[contents.by_line.weight];
  for (std::size_t node = nodes.size(); node-- > 1;) {
    below[nodes[node].parent] += below[node];
    if (nodes[node].parent == Profile::root || below[node] == 0) continue;
    if (recurses[nodes[node].parent] && !nodes[node].scope->is_inlined()) continue;
    const Profile::Node& site = nodes[nodes[node].parent];
    const auto caller = catalog.find(site.scope->origin);
    const auto callee = catalog.find(nodes[node].scope->origin);
    if (!caller || !callee) continue;
    const auto line = functions[*caller].find({site.file, site.line});
    if (line != functions[*caller].end()) line->second.callees[*callee] += below[node];
  }
  return functions;
}

std::vector<Catalog::Number> heaviest_callees(const Line& line) {
  const auto numbers = std::views::keys(line.callees);
  std::vector<Catalog::Number> callees(numbers.begin(), numbers.end());
  std::ranges::stable_sort(callees, std::greater(), [&](auto number) { return line.callees.at(number); });
  callees.resize(std::min(callees.size(), most_callees));
  return callees;
}

class Excerpts {
 public:
  Excerpts(Sources& sources, const Scales& scales) : sources_(sources), scales_(scales) {}

  /// A function that is too long for the room that is left lacks its last lines.
  void add(const Lines& lines) {
    if (used_ > room_for_source) return;
    std::vector<std::string> items;
    for (const auto& [place, line] : lines) {
      if (used_ > room_for_source) break;
      items.push_back(fmt::format("[{},{},{},{},[{}]]", quote(place.first, place.second), place.second,
                                  scales_.json(line.self), scales_.json(line.total),
                                  fmt::join(heaviest_callees(line), ",")));
      used_ += items.back().size();
    }
    functions_.push_back(
        fmt::format(R"({{"lines":{},"leftOut":{}}})", array_of(items), lines.size() - items.size()));
    used_ += functions_.back().size() - array_of(items).size();
  }

  std::string json() const {
    std::vector<std::string> files;
    files.reserve(files_.size());
    for (const File& file : files_) {
      files.push_back(fmt::format(R"({{"path":{},"length":{},"text":{{{}}}}})", file.path, file.length,
                                  fmt::join(std::views::values(file.text), ",")));
    }
    return fmt::format(R"({{"context":{},"files":{},"functions":{}}})", context_lines, array_of(files),
                       array_of(functions_));
  }

 private:
  struct File {
    std::string path;
    std::size_t length = 0;
    std::map<std::size_t, std::string> text{};
  };

  /// Keeps the text around a line, and returns the number of its file.
  std::size_t quote(std::string_view path, std::size_t line) {
    static const SourceFile none;
    const SourceFile& source = path.empty() ? none : sources_.file(path);
    const auto [entry, is_new] = file_numbers_.try_emplace(path, files_.size());
    if (is_new) used_ += files_.emplace_back(File{string_of(path), source.lines.size()}).path.size();
    const std::size_t last = std::min(line + context_lines, source.lines.size());
    for (std::size_t near = line - std::min(line - 1, context_lines); line > 0 && near <= last; ++near) {
      std::string& text = files_[entry->second].text[near];
      if (!text.empty()) continue;
      text = fmt::format(R"("{}":{})", near, string_of(without_tabs(source.line(near)), longest_line));
      used_ += text.size();
    }
    return entry->second;
  }

  static std::string without_tabs(std::string_view line) {
    constexpr std::size_t tab_width = 8;
    std::string text;
    for (const char c : line.substr(0, longest_line + 1))
      text.append(c == '\t' ? tab_width - text.size() % tab_width : 1, c == '\t' ? ' ' : c);
    return text;
  }

  Sources& sources_;
  const Scales& scales_;
  std::map<std::string_view, std::size_t> file_numbers_;
  std::vector<File> files_;
  std::vector<std::string> functions_;
  std::size_t used_ = 0;
};

}  // namespace

std::string excerpts_json(const Contents& contents, const Catalog& catalog, const Scales& scales) {
  Excerpts excerpts(contents.sources, scales);
  for (const Lines& lines : lines_by_function(contents, catalog)) excerpts.add(lines);
  return excerpts.json();
}

}  // namespace tracedec::html
