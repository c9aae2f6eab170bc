#include "formats/apple/bundle_samples.h"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "formats/apple/bundle_symbols.h"
#include "formats/text/text.h"

namespace tracedec::apple {
namespace {

using Row = StoredTable::Row;
using Addresses = std::vector<std::uint64_t>;

constexpr std::uint32_t missing = StoredTable::missing;

/// Reads the stacks of a time-profile or a time-sample table, innermost first.
class StackColumns {
 public:
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  StackColumns(const StoredTable& table, const StoredArrays& arrays)
      : arrays_(arrays),
        is_profile_(table.store().schema == "time-profile"),
        kernel_(table.column("cp-kernel-callstack")),
        user_(table.column(is_profile_ ? "stack" : "cp-user-callstack")) {
    is_tagged_ = std::ranges::any_of(table.store().columns, [](const Store::Column& column) {
      return column.mnemonic == "stack" &&
             (column.type.find("Tagged") != std::string::npos || column.type.starts_with("tagged"));
    });
  }

  bool is_profile() const { return is_profile_; }
  Key key_of(const Row& row) const { return {row[kernel_], row[user_]}; }

  /// None if it is damaged.
  std::optional<Addresses> stack_of(Key key) const {
    Addresses stack;
    const bool is_whole = is_profile_ ? add_backtrace(key.second, stack)
                                      : add_callstack(key.first, stack) && add_callstack(key.second, stack);
    std::erase(stack, 0);
    return is_whole ? std::optional(stack) : std::nullopt;
  }

 private:
  bool add_addresses(std::uint64_t list, Addresses& stack) const {
    constexpr std::size_t deepest = 1 << 16;
    if (list == missing) return true;
    const auto addresses = arrays_.at(list);
    if (addresses) stack.insert(stack.end(), addresses->begin(), addresses->end());
    return addresses && stack.size() <= deepest;
  }

  /// A list of parts, each with a list of addresses in its low half. A tag wraps it in one more list.
  bool add_backtrace(std::uint64_t list, Addresses& stack) const {
    if (list == missing) return true;
    auto parts = arrays_.at(list);
    if (is_tagged_ && parts && !parts->empty())
      parts = parts->front() == missing ? Addresses() : arrays_.at(parts->front());
    return parts && std::ranges::all_of(
                        *parts, [&](std::uint64_t part) { return add_addresses(part & missing, stack); });
  }

  /// The list of callers, and the program counter.
  bool add_callstack(std::uint64_t list, Addresses& stack) const {
    if (list == missing) return true;
    const auto parts = arrays_.at(list);
    if (!parts || parts->size() < 2) return false;
    const std::size_t leaf = stack.size();
    stack.push_back((*parts)[1]);
    if (!add_addresses(parts->front(), stack)) return false;
    if (stack.size() > leaf + 1 && stack[leaf + 1] == stack[leaf]) stack[leaf] = 0;
    return true;
  }

  const StoredArrays& arrays_;
  bool is_profile_;
  bool is_tagged_;
  StoredTable::Column kernel_;
  StoredTable::Column user_;
};

/// Later versions add 1 to the program counter in time-profile, but not in time-sample, so one sample tells.
std::uint64_t leaf_bias(const StoredTable& profile, const std::optional<StoredTable>& raw,
                        const StoredArrays& arrays) {
  constexpr std::size_t most_tries = 100;
  using Leaves = std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint64_t>;
  const auto first_leaves = [&](const StoredTable& table) {
    const StackColumns columns(table, arrays);
    Leaves leaves;
    table.for_each([&](const Row& row) {
      const auto stack = columns.stack_of(columns.key_of(row));
      if (stack && !stack->empty()) leaves[{row.time_ns, row.thread}] = stack->front();
      return leaves.size() < most_tries;
    });
    return leaves;
  };
  const Leaves exact = raw ? first_leaves(*raw) : Leaves();
  for (const auto& [sample, leaf] : first_leaves(profile)) {
    const auto same = exact.find(sample);
    if (same != exact.end() && leaf - same->second <= 1) return leaf - same->second;
  }
  return profile.is_narrow() ? 0 : 1;
}

class SampleReader {
 public:
  SampleReader(std::shared_ptr<BundleFiles> files, const BundleRun& run, StoredTable table,
               const std::optional<StoredTable>& raw, std::shared_ptr<RecordedPlaces> places)
      : files_(std::move(files)),
        table_(std::move(table)),
        arrays_(*files_, run.folder),
        symbols_(*files_, run.number),
        stacks_(table_, arrays_),
        places_(std::move(places)),
        leaf_bias_(stacks_.is_profile() ? leaf_bias(table_, raw, arrays_) : 0) {}

  bool has_weights() const { return table_.column("weight").size != 0; }
  const std::string& fault() const { return symbols_.fault(); }

  std::vector<TraceLoss> for_each(const SampleSource::Visitor& visit) {
    const StoredTable::Column core = table_.column(stacks_.is_profile() ? "core" : "core-index");
    const StoredTable::Column weight = table_.column("weight");
    std::vector<TraceLoss> losses;
    std::uint64_t damaged = 0;
    const auto cut = table_.for_each([&](const Row& row) {
      // time-sample also lists threads that were on no core.
      if (row[core] == missing && !stacks_.is_profile()) return true;
      const Thread& thread = thread_of(row.thread);
      const Stack& stack = stack_of(row, thread.pid);
      if (stack.is_damaged && damaged++ == 0)
        losses.push_back({GapCause::file_damaged, row.offset, row.time_ns, thread.tid});
      const std::uint64_t period = weight.size != 0 ? row[weight] : 1;
      Weights weights;
      weights.add(Weight::samples, 1);
      if (weight.size != 0) weights.add(Weight::time, period);
      visit({.moment = row.time_ns,
             .time_ns = row.time_ns,
             .cpu = row[core] <= INT32_MAX ? static_cast<std::int32_t>(row[core]) : unknown_id,
             .pid = thread.pid,
             .tid = thread.tid,
             .period = period,
             .places = stack.places,
             .comm = thread.name,
             .weights = &weights});
      return true;
    });
    if (damaged > 0) {
      losses.front().detail = fmt::format("the stacks of {} in {}/bulkstore are missing or damaged",
                                          text::counted(damaged, "sample"), table_.store().folder);
    }
    if (cut) losses.push_back(*cut);
    return losses;
  }

 private:
  struct Thread {
    std::int32_t pid = unknown_id;
    std::int32_t tid = unknown_id;
    std::string name{};
  };
  struct Stack {
    std::vector<const RecordedPlace*> places{};
    bool is_damaged = false;
  };

  /// A thread is its id and its process, which begins with its own.
  const Thread& thread_of(std::uint32_t list) {
    const auto [entry, is_new] = threads_.try_emplace(list);
    Thread& thread = entry->second;
    const auto parts = is_new ? arrays_.at(list) : std::nullopt;
    if (!parts || parts->size() < 2) return thread;
    thread.tid = static_cast<std::int32_t>(parts->front() & INT32_MAX);
    if (const auto process = arrays_.at((*parts)[1]); process && !process->empty())
      thread.pid = static_cast<std::int32_t>(process->front() & INT32_MAX);
    thread.name = symbols_.thread_name(thread.pid, parts->front());
    return thread;
  }

  const Stack& stack_of(const Row& row, std::int32_t pid) {
    const std::size_t era = symbols_.era_of(row.time_ns);
    const auto [entry, is_new] = known_stacks_.try_emplace({stacks_.key_of(row), pid, era});
    Stack& stack = entry->second;
    if (!is_new) return stack;
    const auto addresses = stacks_.stack_of(stacks_.key_of(row));
    stack.is_damaged = !addresses;
    // In the narrow tables, a caller's address already lies in its call.
    const std::uint64_t caller_bias = table_.is_narrow() ? 0 : 1;
    for (const std::uint64_t stored : addresses.value_or(Addresses())) {
      const std::uint64_t address = stored - (stack.places.empty() ? leaf_bias_ : caller_bias);
      const RecordedPlace*& place = known_places_[{address, pid, era}];
      if (place == nullptr) place = &places_->add(symbols_.place_of(pid, row.time_ns, address, *places_));
      stack.places.push_back(place);
    }
    if (stack.places.empty()) stack.places.push_back(&places_->add(RecordedPlace{}));
    return stack;
  }

  std::shared_ptr<BundleFiles> files_;
  StoredTable table_;
  StoredArrays arrays_;
  BundleSymbols symbols_;
  StackColumns stacks_;
  std::shared_ptr<RecordedPlaces> places_;
  std::uint64_t leaf_bias_;
  std::map<std::uint32_t, Thread> threads_;
  std::map<std::tuple<StackColumns::Key, std::int32_t, std::size_t>, Stack> known_stacks_;
  std::map<std::tuple<std::uint64_t, std::int32_t, std::size_t>, const RecordedPlace*> known_places_;
};

/// Several instruments may each keep some of the same samples.
std::optional<StoredTable> fullest_table(BundleFiles& files, const BundleRun& run, std::string_view schema,
                                         std::optional<Error>& fault) {
  std::optional<StoredTable> best;
  for (const Store& store : run.stores) {
    if (store.schema != schema) continue;
    auto table = StoredTable::open(files, store);
    if (!table && !fault) fault = table.error();
    if (table && table->promised_rows() > (best ? best->promised_rows() : 0)) best = std::move(*table);
  }
  return best;
}

}  // namespace

Result<Recording> read_time_profile(const std::shared_ptr<BundleFiles>& files, const BundleRun& run) {
  std::optional<Error> fault;
  const auto profile = fullest_table(*files, run, "time-profile", fault);
  const auto raw = fullest_table(*files, run, "time-sample", fault);
  Recording recording;
  if (!profile && !raw) return fault ? Result<Recording>(*fault) : recording;
  if (fault && !profile)
    recording.warnings.push_back(fault->message + ", so the samples are those of time-sample");

  const StoredTable& table = profile ? *profile : *raw;
  const auto reader = std::make_shared<SampleReader>(files, run, table, raw, recording.places);
  recording.losses = reader->for_each([&](const RecordedSample& /*sample*/) { ++recording.samples; });
  if (!reader->fault().empty())
    recording.warnings.push_back(reader->fault() +
                                 ", so names are missing; an export from xctrace may have them");
  const SampledEvent event =
      reader->has_weights() ? SampledEvent{"time", Weight::time} : SampledEvent{"timer-fired"};
  recording.events = {event.name};
  recording.facts.emplace_back("schema", table.store().schema);
  SampleSource& source = recording.sample_source;
  source.events = {event};
  source.measures = Measures{.common = {Weight::samples}};
  if (event.measures) source.measures->common.insert(*event.measures);
  source.for_each = [reader](const SampleSource::Visitor& visit) { reader->for_each(visit); };
  return recording;
}

}  // namespace tracedec::apple
