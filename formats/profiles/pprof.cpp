#include "formats/profiles/pprof.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include <protozero/pbf_writer.hpp>

#include "formats/documents/json.h"
#include "formats/profiles/amounts.h"
#include "formats/text/gzip.h"

namespace tracedec {
namespace {

using NodeId = Profile::NodeId;
using protozero::pbf_writer;

// The fields of profile.proto.
namespace profile_field {
enum : std::uint8_t {
  sample_type = 1,
  sample,
  mapping,
  location,
  function,
  string,
  comment = 13,
  default_type
};
}
namespace type_field {
enum : std::uint8_t { type = 1, unit };
}
namespace sample_field {
enum : std::uint8_t { location = 1, value, label };
}
namespace label_field {
enum : std::uint8_t { key = 1, text };
}
namespace mapping_field {
enum : std::uint8_t { id = 1, file = 5, has_functions = 7, has_files, has_lines, has_inlined };
}
namespace location_field {
enum : std::uint8_t { id = 1, mapping, line = 4 };
}
namespace line_field {
enum : std::uint8_t { function = 1, line };
}
namespace function_field {
enum : std::uint8_t { id = 1, name, file = 4 };
}

/// All that pprof can tell apart in a frame.
struct Line {
  std::string_view image;
  std::string_view name;
  std::string_view file;
  std::uint32_t number;
  bool is_inlined;

  auto operator<=>(const Line&) const = default;
};

/// A profile's nodes, merged by their lines and in an order that no id decides.
struct Tree {
  struct Node {
    NodeId parent = Profile::root;
    const Line* line = nullptr;
    std::uint32_t rank = 0;
    std::vector<NodeId> children{};
    std::map<std::uint32_t, Profile::Count> counts{};  // By thread.
  };

  explicit Tree(const Profile& profile);

  std::map<Line, std::uint32_t> ranks;
  std::vector<Node> nodes{1};
};

Tree::Tree(const Profile& profile) {
  using Entry = decltype(ranks)::value_type;
  std::map<std::tuple<const Scope*, std::uint32_t, const char*>, Entry*> known;
  std::vector<Entry*> lines(profile.nodes.size());
  for (NodeId id = 1; id < profile.nodes.size(); ++id) {
    const auto& [parent, line, scope, file] = profile.nodes[id];
    Entry*& entry = known[{scope, line, file.data()}];
    if (entry == nullptr)
      entry =
          &*ranks.try_emplace({scope->function->image, scope->name, file, line, scope->is_inlined()}).first;
    lines[id] = entry;
  }
  std::uint32_t next_rank = 0;
  for (auto& [line, rank] : ranks) rank = next_rank++;

  std::vector<NodeId> merged(profile.nodes.size());
  std::unordered_map<std::uint64_t, NodeId> by_parent_and_rank(profile.nodes.size());
  for (NodeId id = 1; id < profile.nodes.size(); ++id) {
    const NodeId parent = merged[profile.nodes[id].parent];
    const auto& [line, rank] = *lines[id];
    const auto [entry, is_new] =
        by_parent_and_rank.try_emplace(std::uint64_t{parent} << 32 | rank, nodes.size());
    merged[id] = entry->second;
    if (!is_new) continue;
    nodes[parent].children.push_back(entry->second);
    nodes.push_back({parent, &line, rank});
  }
  for (const Profile::Count& count : profile.counts) {
    Profile::Count& sum = nodes[merged[count.node]].counts[count.thread];
    sum.self += count.self;
    sum.calls += count.calls;
  }
}

/// Writes each table's entries when they are first needed, as a message's fields may come in any order.
class Writer {
 public:
  Writer(const Profile& profile, Output& output)
      : profile_(profile), output_(output), weights_(weights_in(profile.measures)) {
    string("");
  }

  void write_types(Weight default_weight, const std::string& comment) {
    const auto add_type = [&](std::string_view name, std::string_view unit) {
      write_numbers(profile_field::sample_type,
                    {{type_field::type, string(name)}, {type_field::unit, string(unit)}});
    };
    for (const Weight weight : weights_)
      add_type(profile_.measures.name_of(weight), weight == Weight::time ? "nanoseconds" : "count");
    if (profile_.measures.calls) add_type("calls", "count");
    const std::uint64_t default_type = string(profile_.measures.name_of(default_weight));
    const std::uint64_t remark = string(comment);
    message_.add_uint64(profile_field::default_type, default_type);
    message_.add_uint64(profile_field::comment, remark);
  }

  void write_samples() {
    Tree tree(profile_);
    std::vector<std::uint32_t> locations(tree.nodes.size());
    std::vector<NodeId> callers(tree.nodes.size());  // The node of the real frame below.
    std::vector<std::uint32_t> stack;
    for (std::vector<NodeId> to_do{Profile::root}; !to_do.empty() && output_.is_open();) {
      const NodeId id = to_do.back();
      to_do.pop_back();
      Tree::Node& node = tree.nodes[id];
      std::ranges::sort(node.children, {}, [&](NodeId child) { return ~tree.nodes[child].rank; });
      to_do.insert(to_do.end(), node.children.begin(), node.children.end());
      if (id == Profile::root) continue;

      callers[id] = node.line->is_inlined ? callers[node.parent] : node.parent;
      locations[id] = location(tree, id, node.line->is_inlined ? locations[node.parent] : 0);
      if (node.counts.empty()) continue;
      stack.clear();
      for (NodeId frame = id; frame != Profile::root; frame = callers[frame])
        stack.push_back(locations[frame]);
      for (const auto& [thread, count] : node.counts) write_sample(stack, profile_.threads[thread], count);
    }
    output_.write(buffer_);
  }

 private:
  using Numbers = std::initializer_list<std::pair<protozero::pbf_tag_type, std::uint64_t>>;

  static void write_numbers(pbf_writer& parent, protozero::pbf_tag_type field, Numbers numbers) {
    pbf_writer message(parent, field);
    for (const auto& [tag, number] : numbers) message.add_uint64(tag, number);
  }
  void write_numbers(protozero::pbf_tag_type field, Numbers numbers) {
    write_numbers(message_, field, numbers);
  }

  std::uint64_t string(std::string_view text) {
    const auto [entry, is_new] = strings_.try_emplace(std::string(text), strings_.size());
    if (is_new) message_.add_string(profile_field::string, json::valid_utf8(text));
    return entry->second;
  }

  /// It says that all is symbolized, or pprof would look for the file.
  std::uint64_t mapping(std::string_view image) {
    const auto [entry, is_new] = mappings_.try_emplace(image, mappings_.size() + 1);
    if (!is_new) return entry->second;
    write_numbers(profile_field::mapping, {{mapping_field::id, entry->second},
                                           {mapping_field::file, string(image)},
                                           {mapping_field::has_functions, 1},
                                           {mapping_field::has_files, 1},
                                           {mapping_field::has_lines, 1},
                                           {mapping_field::has_inlined, 1}});
    return entry->second;
  }

  /// With no system name, which pprof would demangle in the name's place.
  std::uint64_t function(const Line& line) {
    const auto [entry, is_new] = functions_.try_emplace({line.name, line.file}, functions_.size() + 1);
    if (!is_new) return entry->second;
    write_numbers(profile_field::function, {{function_field::id, entry->second},
                                            {function_field::name, string(line.name)},
                                            {function_field::file, string(line.file)}});
    return entry->second;
  }

  /// `host` is the location of the frame that this one is inlined into, or 0.
  std::uint32_t location(const Tree& tree, NodeId id, std::uint32_t host) {
    const auto [entry, is_new] =
        locations_.try_emplace(std::uint64_t{host} << 32 | tree.nodes[id].rank, locations_.size() + 1);
    if (!is_new) return entry->second;
    const std::uint64_t image = mapping(tree.nodes[id].line->image);
    std::vector<std::pair<std::uint64_t, std::uint64_t>> lines;
    for (bool goes_on = true; goes_on; id = tree.nodes[id].parent) {
      const Line& line = *tree.nodes[id].line;
      lines.emplace_back(function(line), line.number);
      goes_on = line.is_inlined;
    }
    pbf_writer location(message_, profile_field::location);
    location.add_uint64(location_field::id, entry->second);
    location.add_uint64(location_field::mapping, image);
    for (const auto& [function, number] : lines)
      write_numbers(location, location_field::line,
                    {{line_field::function, function}, {line_field::line, number}});
    return entry->second;
  }

  const std::vector<std::pair<std::uint64_t, std::uint64_t>>& labels(const Profile::Thread& thread) {
    const auto [entry, is_new] = labels_.try_emplace(&thread);
    if (!is_new) return entry->second;
    const auto add = [&](std::string_view key, std::string_view text) {
      const std::uint64_t key_index = string(key);
      entry->second.emplace_back(key_index, string(text));
    };
    if (!thread.comm.empty()) add("comm", thread.comm);
    if (thread.pid) add("pid", std::to_string(*thread.pid));
    if (thread.tid) add("tid", std::to_string(*thread.tid));
    return entry->second;
  }

  void write_sample(const std::vector<std::uint32_t>& stack, const Profile::Thread& thread,
                    const Profile::Count& count) {
    values_.clear();
    for (const Weight weight : weights_) values_.push_back(count.self[weight]);
    if (profile_.measures.calls) values_.push_back(count.calls);
    const auto& names = labels(thread);
    {
      pbf_writer sample(message_, profile_field::sample);
      sample.add_packed_uint32(sample_field::location, stack.begin(), stack.end());
      sample.add_packed_uint64(sample_field::value, values_.begin(), values_.end());
      for (const auto& [key, text] : names)
        write_numbers(sample, sample_field::label, {{label_field::key, key}, {label_field::text, text}});
    }
    output_.write(buffer_);
    buffer_.clear();
  }

  const Profile& profile_;
  Output& output_;
  std::vector<Weight> weights_;
  std::vector<std::uint64_t> values_;
  std::string buffer_;
  pbf_writer message_{buffer_};
  std::unordered_map<std::string, std::uint64_t> strings_;
  std::map<std::string_view, std::uint64_t> mappings_;
  std::map<std::pair<std::string_view, std::string_view>, std::uint64_t> functions_;
  std::unordered_map<std::uint64_t, std::uint32_t> locations_;
  std::map<const Profile::Thread*, std::vector<std::pair<std::uint64_t, std::uint64_t>>> labels_;
};

}  // namespace

void write_pprof(const Profile& profile, Weight default_weight, const std::string& comment, Sink sink) {
  Gzip gzip(std::move(sink));
  Output output([&](std::string_view bytes) { return gzip.write(bytes); });
  Writer writer(profile, output);
  writer.write_types(default_weight, comment);
  writer.write_samples();
  output.flush();
  gzip.finish();
}

}  // namespace tracedec
