#pragma once

#include <string>

#include "tracedec/extensions.h"

/// A made-up tracer for x86, with a part of each kind. Its protocol is text: `SYNC` and four hex digits for
/// an address, and then a letter for each block: `t` if its direct branch is taken, `n` if not, and `1` if it
/// is interrupted after one instruction. Its files are `TOY`, the path of flat code at 0x1000, and a line for
/// each chunk; one that ends in `!` has lost trace after it.
namespace tracedec::toy {

inline std::size_t decode(std::span<const std::uint8_t> segment, FlowSink& flow) {
  const std::string text(segment.begin(), segment.end());
  std::uint64_t address = std::stoull(text.substr(4, 4), nullptr, 16);
  for (std::size_t at = 8; at < text.size(); ++at) {
    if (std::string_view("tn1").find(text[at]) == std::string_view::npos) {
      flow.gap(GapCause::bad_packet, at, "no such letter");
      return text.size() - at;
    }
    const Block* block = flow.block_at(address, Isa::x86_64);
    if (block == nullptr) return text.size() - at;
    flow.ran(text[at] == '1' ? 1 : block->lengths.size());
    if (text[at] == '1') flow.event(EventKind::interrupt, address + block->lengths[0], no_address);
    address += block->size + (text[at] == 't' ? block->displacement : 0);
  }
  return 0;
}

inline Result<TraceIndex> index(std::uint64_t size, const CustomFormat::Read& read) {
  std::vector<std::uint8_t> bytes(size);
  const std::string text(bytes.data(), bytes.data() + read(0, bytes));
  std::size_t end = text.find('\n');
  if (end == std::string::npos) return Error{"the header has no end"};
  TraceIndex index{.streams = {{.protocol = "letters", .pid = 7, .tid = 8}},
                   .code = {{.path = text.substr(3, end - 3), .address = 0x1000, .size = 0x1000}}};
  for (std::size_t start = end + 1; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
    const bool is_lossy = text[end - 1] == '!';
    index.streams[0].chunks.push_back({start, end - start - (is_lossy ? 1 : 0), is_lossy});
  }
  return index;
}

/// The offset of each block, and `?` for a gap.
struct Outline final : Stage {
  explicit Outline(Sink given) : sink(std::move(given)) {}

  bool consume(const Batch& batch) override {
    std::string text;
    auto event = batch.events.begin();
    for (std::size_t i = 0; i <= batch.blocks.size(); ++i) {
      for (; event != batch.events.end() && event->position == i; ++event)
        text += event->kind == EventKind::gap ? "? " : "";
      if (i < batch.blocks.size()) text += std::to_string(batch.block(batch.blocks[i]).offset) + ' ';
    }
    return sink(text);
  }
  void finish() override { sink("end"); }

  Sink sink;
};

inline void add_to(Extensions& extensions) {
  extensions.decoders.push_back({"letters", decode, {'S', 'Y', 'N', 'C'}});
  extensions.formats.push_back({"toy",
                                [](std::span<const std::uint8_t> head) {
                                  return std::string(head.begin(), head.end()).starts_with("TOY");
                                },
                                index});
  extensions.writers.push_back(
      {"outline", [](Sink sink) { return std::make_unique<Outline>(std::move(sink)); }});
}

/// 0: dec ecx; jnz 0.  4: nop; jmp 0.
inline constexpr std::string_view code = "\xff\xc9\x75\xfc\x90\xeb\xf9";

}  // namespace tracedec::toy
