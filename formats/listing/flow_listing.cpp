#include "formats/listing/flow_listing.h"

#include <unordered_map>
#include <utility>

#include "core/batch.h"
#include "core/block_table.h"
#include "core/by_id.h"
#include "formats/listing/form.h"

namespace tracedec::listing {
namespace {

std::string_view kind_of(Branch branch) {
  constexpr auto names = std::to_array<std::string_view>(
      {"", "cond", "jump", "call", "return", "far-call", "far-return", "far-jump"});
  return names[static_cast<std::size_t>(branch)];
}

/// None for events that have no line of their own.
std::optional<Row> row_of(const Event& event, View view) {
  if (event.kind == EventKind::ptwrite)
    return Row{.type = "ptwrite", .kind = "ptwrite", .ip = event.ip, .payload = event.value};
  if (event.kind == EventKind::instrumentation) {
    return Row{.type = "instrumentation", .kind = "software", .payload = event.value, .channel = event.ip};
  }
  if (event.kind >= EventKind::frequency) {
    constexpr auto kinds = std::to_array<std::string_view>({"frequency", "mwait", "sleep", "stop", "wake"});
    Row row{"power", kinds[static_cast<int>(event.kind) - static_cast<int>(EventKind::frequency)], event.ip};
    if (event.kind != EventKind::execution_stop) row.payload = event.value;
    return row;
  }
  if (view != View::branches) return std::nullopt;
  switch (event.kind) {
    case EventKind::unwalked: return Row{"branch", "unwalked", event.ip, event.value};
    case EventKind::interrupt: return Row{"event", "interrupt", event.ip, event.value};
    case EventKind::transaction_begin: return Row{"event", "tx-begin", event.ip};
    case EventKind::transaction_commit: return Row{"event", "tx-commit", event.ip};
    case EventKind::transaction_abort: return Row{"event", "tx-abort", event.ip};
    default: return std::nullopt;
  }
}

/// All that the lines of one execution of a block depend on, apart from their holes.
struct Execution {
  BlockId block;
  const AddressSpace* space;
  std::uint64_t next_ip;  // `no_address` too where the lines do not show it.

  bool operator==(const Execution&) const = default;
};

struct ExecutionHash {
  std::size_t operator()(const Execution& key) const noexcept {
    return (key.next_ip << 20) ^ key.block ^ (std::hash<const void*>()(key.space) << 8);
  }
};

class FlowListing final : public Stage {
 public:
  FlowListing(View view, const Spelling& spelling, Symbols& symbols, Output& output)
      : view_(view),
        spelling_(spelling),
        form_(spelling.is_readable() ? make_readable_form(spelling) : make_field_form(spelling)),
        symbols_(symbols),
        output_(output),
        shows_cycles_(form_->shows(Field::cycles)),
        needs_next_(view == View::branches || form_->shows(Field::to)) {}

  bool needs_time() const override { return form_->shows(Field::time); }

  bool needs_cycles() const override { return shows_cycles_; }

  bool consume(const Batch& batch) override {
    output_.set_owner({batch.thread, batch.tid, batch.time_ns});
    constexpr std::size_t cache_limit = 64 << 20;
    if (cached_bytes_ > cache_limit) forget_templates();
    for (std::size_t i = 0; i < batch_field_count; ++i)
      fillings_[i] = spelling_.batch_field(static_cast<Field>(i), batch);

    std::size_t done = 0;
    for (std::size_t i = 0; i < batch.events.size(); ++i) {
      const std::size_t position = batch.events[i].position;
      if (position > done)
        write_blocks(batch, done, position, needs_next_ ? reached_before(batch, i) : no_address);
      done = position;
      write_event(batch, batch.events[i]);
    }
    write_blocks(batch, done, batch.blocks.size(), batch.next_ip);
    return output_.is_open();
  }

 private:
  struct Recent {
    Execution execution{};
    const Template* lines = nullptr;
  };

  void write_blocks(const Batch& batch, std::size_t first, std::size_t end, std::uint64_t next_ip) {
    for (std::size_t i = first; i < end; ++i) {
      Execution execution{batch.blocks[i], batch.space, no_address};
      if (needs_next_) execution.next_ip = i + 1 < end ? batch.address(batch.blocks[i + 1]) : next_ip;
      Recent& recent = recent_[execution.block];
      if (recent.execution != execution) recent = {execution, &template_for(batch, execution)};
      if (shows_cycles_) {
        write_with_cycles(*recent.lines, batch, i);
      } else {
        write(*recent.lines, [](const Template::Hole&) {});
      }
    }
  }

  template <typename WriteCycles>
  void write(const Template& lines, const WriteCycles& write_cycles) {
    const std::string_view text = lines.text;
    std::size_t done = 0;
    for (const Template::Hole& hole : lines.holes) {
      if (hole.at > done) output_.write(text.substr(done, hole.at - done));
      if (hole.field == Field::cycles) {
        write_cycles(hole);
      } else {
        output_.write(fillings_[static_cast<std::size_t>(hole.field)]);
      }
      done = hole.at;
    }
    output_.write({text.data() + done, text.size() - done});
  }

  /// A line has the cycles since the thread's line before it, so that the column adds up in every view.
  void write_with_cycles(const Template& lines, const Batch& batch, std::size_t index) {
    if (batch.cycles.empty())
      return write(lines, [&](const Template::Hole&) { output_.write(spelling_.unknown()); });
    std::uint64_t& unlisted = unlisted_cycles_[batch.thread];
    const std::size_t size = batch.block(batch.blocks[index]).lengths.size();
    std::uint64_t listed = 0;
    write(lines, [&](const Template::Hole& hole) {
      const std::uint64_t so_far = share_of(batch.cycles[index], hole.instructions, size);
      output_.write(std::to_string(std::exchange(unlisted, 0) + so_far - std::exchange(listed, so_far)));
    });
    unlisted += batch.cycles[index] - listed;
  }

  void write_event(const Batch& batch, const Event& event) {
    if (event.kind == EventKind::time) {
      Batch now = batch;
      now.time_ns = event.value;
      if (needs_time())
        fillings_[static_cast<std::size_t>(Field::time)] = spelling_.batch_field(Field::time, now);
    } else if (event.kind == EventKind::gap) {
      output_.set_owner({.is_gap = true});
      output_.write(spelling_.gap_line(batch.gaps[event.value]));
      output_.set_owner({batch.thread, batch.tid, batch.time_ns});
    } else if (const auto row = row_of(event, view_);
               row && (form_->marks_events() || row->type == "branch")) {
      Template line;
      form_->add_row(*row, {batch.table->code(), symbols_, *batch.space}, line);
      write(line, [](const Template::Hole&) {});
    }
  }

  const Template& template_for(const Batch& batch, const Execution& execution) {
    const auto [entry, is_new] = templates_.try_emplace(execution);
    Template& lines = entry->second;
    if (is_new) {
      const Namer namer{batch.table->code(), symbols_, *batch.space};
      for (const Row& row : rows_of(batch, execution)) form_->add_row(row, namer, lines);
      cached_bytes_ += sizeof *entry + lines.text.size() + lines.holes.size() * sizeof(Template::Hole);
    }
    return lines;
  }

  std::vector<Row> rows_of(const Batch& batch, const Execution& execution) const {
    const Block& block = batch.block(execution.block);
    const std::uint64_t start = batch.address(execution.block);
    const Bytes code = batch.table->code().image(block.image).at(block.offset).first(block.size);
    const bool has_condition =
        block.branch == Branch::conditional || block.isa == Isa::a32 || block.isa == Isa::t32;
    const bool falls_through = has_condition && execution.next_ip == start + block.size;
    const bool taken = block.branch != Branch::none && !falls_through;
    Row last{.type = "insn",
             .kind = kind_of(block.branch),
             .ip = last_address(block, start),
             .to = taken ? execution.next_ip : no_address,
             .instructions = view_ == View::instructions ? 1U : 0U,
             .block_instructions = static_cast<std::uint16_t>(block.lengths.size()),
             .code = code.last(block.lengths.back()),
             .isa = block.isa};

    if (view_ == View::ranges)
      return {{"range", last.kind, start, last.to, last.ip, block.lengths.size(), last.block_instructions}};
    if (view_ == View::branches) {
      last.type = "branch";
      const bool outcome_known = block.branch != Branch::conditional || execution.next_ip != no_address;
      return taken && outcome_known ? std::vector{last} : std::vector<Row>{};
    }
    std::vector<Row> rows;
    std::size_t offset = 0;
    for (const std::uint8_t length : block.lengths.first(block.lengths.size() - 1)) {
      rows.push_back({.type = "insn",
                      .ip = start + offset,
                      .instructions = 1,
                      .block_instructions = static_cast<std::uint16_t>(rows.size() + 1),
                      .code = code.subspan(offset, length),
                      .isa = block.isa});
      offset += length;
    }
    rows.push_back(last);
    return rows;
  }

  void forget_templates() {
    templates_.clear();
    recent_ = {};
    cached_bytes_ = 0;
  }

  View view_;
  Spelling spelling_;
  std::unique_ptr<Form> form_;
  Symbols& symbols_;
  Output& output_;
  bool shows_cycles_;
  bool needs_next_;

  std::array<std::string, batch_field_count> fillings_;
  std::unordered_map<Execution, Template, ExecutionHash> templates_;
  ById<Recent> recent_;  // By block: nearly always the template that it needs again.
  std::size_t cached_bytes_ = 0;
  ById<std::uint64_t> unlisted_cycles_;  // By thread.
};

}  // namespace

std::unique_ptr<Stage> make_flow_listing(View view, const Spelling& spelling, Symbols& symbols,
                                         Output& output) {
  return std::make_unique<FlowListing>(view, spelling, symbols, output);
}

}  // namespace tracedec::listing
