#include <cstdio>

#include "plugin/toy.h"

namespace {

struct Counter final : tracedec::Stage {
  bool consume(const tracedec::Batch& batch) override {
    for (const tracedec::BlockId id : batch.blocks) instructions += batch.block(id).lengths.size();
    return true;
  }
  void finish() override { std::fprintf(stderr, "the plug-in saw %zu instructions\n", instructions); }

  std::size_t instructions = 0;
};

}  // namespace

void tracedec_plugin(tracedec::Extensions& extensions) {
  tracedec::toy::add_to(extensions);
  extensions.stages.push_back(std::make_shared<Counter>());
}
