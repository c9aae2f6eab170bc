// A plug-in that measures how much of the instruction cache each function needs:
//   tracedec decode --show none --plugin ./cache-footprint.so

#include <algorithm>
#include <iostream>
#include <map>
#include <set>

#include <tracedec/extensions.h>

namespace {

class Footprint final : public tracedec::Stage {
 public:
  bool consume(const tracedec::Batch& batch) override {
    for (const tracedec::BlockId id : batch.blocks) {
      if (id >= seen_.size()) seen_.resize(id + 1);
      if (!seen_[id]) add(batch, id);
      seen_[id] = true;
    }
    return true;
  }

  void finish() override {
    std::vector<std::pair<Function, Touched>> rows(functions_.begin(), functions_.end());
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second.lines.size(); });
    std::cout << "lines\tbytes\tfunction\n";
    for (const auto& [function, touched] : rows)
      std::cout << touched.lines.size() << '\t' << touched.bytes.size() << '\t' << function.first << '\n';
  }

 private:
  static constexpr std::uint64_t line_size = 64;

  using Function = std::pair<std::string_view, std::string_view>;  // Its name and its image.
  struct Touched {
    std::set<std::uint64_t> lines;
    std::set<std::uint64_t> bytes;
  };

  // By offset in the file, which is mapped in whole pages: then all processes share a line.
  void add(const tracedec::Batch& batch, tracedec::BlockId id) {
    const tracedec::Block& block = batch.block(id);
    Touched& touched = functions_[{batch.function(id), batch.image_path(id)}];
    for (std::uint64_t offset = block.offset; offset < block.offset + block.size; ++offset) {
      touched.lines.insert(offset / line_size);
      touched.bytes.insert(offset);
    }
  }

  std::vector<bool> seen_;
  std::map<Function, Touched> functions_;
};

}  // namespace

void tracedec_plugin(tracedec::Extensions& extensions) {
  extensions.stages.push_back(std::make_shared<Footprint>());
}
