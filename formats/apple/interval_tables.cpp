#include "formats/apple/interval_tables.h"

#include <fmt/core.h>

#include "formats/apple/interval_nester.h"
#include "formats/apple/tables.h"

namespace tracedec::apple {
namespace {

using Kind = Cell::Kind;

class IntervalTables final : TableVisitor {
 public:
  IntervalTables(std::shared_ptr<File> file, std::shared_ptr<RecordedPlaces> places)
      : file_(std::move(file)), places_(std::move(places)) {}

  void read(CallReceiver& receiver) {
    if (!backtraces_) {
      read_tables(*file_, values_, *this);
      backtraces_.emplace(values_, *places_, Backtraces::Leaves::exact);
    }
    for (const std::string& schema : left_out_) receiver.warn(left_out(schema, "Processor Trace"));
    IntervalNester nester(values_, *backtraces_, receiver);
    const bool is_whole = sorter_.for_each([&](const Interval& interval) {
      nester.add(interval);
      return receiver.is_open();
    });
    if (!is_whole) {
      nester.add(as_interval(
          {.cause = GapCause::file_truncated,
           .detail = fmt::format("a temporary file in {} could not be read back", temporary_folder())}));
    }
    nester.finish();
  }

 private:
  struct Columns {
    std::size_t start, duration, thread, depth, name, instructions, cycles, own_time, backtrace, description;
  };

  bool table(const Table& table) override {
    has_gaps_ = table.schema == gaps_schema;
    if (!has_gaps_ && table.schema != intervals_schema) {
      left_out_.insert(table.schema);
      return false;
    }
    run_ = static_cast<std::uint16_t>(table.run != 0 ? table.run : run_);
    columns_ = {table.column(has_gaps_ ? "timestamp" : "start"),
                table.column("duration"),
                table.column("thread"),
                table.column("depth"),
                table.column("name"),
                table.column("self-instructions"),
                table.column("self-cycles"),
                table.column("self-duration"),
                table.column("backtrace"),
                table.column("description")};
    return true;
  }

  bool row(std::span<const Cell> cells, std::uint64_t offset) override {
    bool is_sound = cells[columns_.start].is(Kind::number);
    const auto value = [&](std::size_t column, Kind kind) {
      is_sound = is_sound && (cells[column].is(kind) || cells[column].is(Kind::missing));
      return cells[column].value;
    };
    Interval row{.start_ns = cells[columns_.start].value,
                 .thread = static_cast<std::uint32_t>(value(columns_.thread, Kind::thread)),
                 .run = run_};
    if (has_gaps_) {
      const Cell& description = cells[columns_.description];
      row.kind = Interval::Kind::gap;
      row.instructions = offset;
      row.location = values_.texts.add(
          fmt::format(R"(Instruments reports "{}")",
                      description.is(Kind::text) ? values_.texts[description.index()] : "Gap"));
      row.has_depth = true;
    } else {
      const std::uint64_t depth = value(columns_.depth, Kind::number);
      const std::uint64_t duration = value(columns_.duration, Kind::number);
      // That is how a call looks that was too short for the clock.
      const bool is_instant = duration == 1 && cells[columns_.own_time].is(Kind::missing);
      row.end_ns = row.start_ns + (is_instant ? 0 : duration);
      row.instructions = value(columns_.instructions, Kind::number);
      row.cycles = value(columns_.cycles, Kind::number);
      row.stack = value(columns_.backtrace, Kind::stack);
      row.location = static_cast<std::uint32_t>(value(columns_.name, Kind::location));
      row.depth = static_cast<std::int32_t>(depth);
      row.has_depth = cells[columns_.depth].is(Kind::number);
      is_sound = is_sound && row.end_ns >= row.start_ns && depth < std::numeric_limits<std::int32_t>::max();
    }
    if (!is_sound) return false;
    latest_ns_ = std::max(latest_ns_, row.start_ns);
    sorter_.add(row);
    return true;
  }

  void loss(const TraceLoss& loss) override { sorter_.add(as_interval(loss)); }

  /// It has no thread and no time, and so goes after the rows that were before it.
  Interval as_interval(const TraceLoss& loss) {
    return {
        .start_ns = std::max(latest_ns_, latest_ns_ + 1),
        .instructions = loss.input_offset,
        .location = values_.texts.add(loss.detail),
        .kind = loss.cause == GapCause::file_truncated ? Interval::Kind::truncation : Interval::Kind::damage,
        .has_depth = true};
  }

  std::shared_ptr<File> file_;
  std::shared_ptr<RecordedPlaces> places_;
  Values values_;
  IntervalSorter sorter_;
  std::optional<Backtraces> backtraces_;  // Once the file has been read.
  std::set<std::string> left_out_;
  Columns columns_{};
  bool has_gaps_ = false;
  std::uint16_t run_ = 1;
  std::uint64_t latest_ns_ = 0;
};

}  // namespace

CallSource calls_in(const std::shared_ptr<File>& file, const std::shared_ptr<RecordedPlaces>& places) {
  return {{.common = {Weight::instructions, Weight::cycles, Weight::time}},
          [tables = std::make_shared<IntervalTables>(file, places)](CallReceiver& receiver) {
            tables->read(receiver);
          }};
}

}  // namespace tracedec::apple
