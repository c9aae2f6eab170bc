#include "pipeline/exports/binaries.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "core/files.h"
#include "pipeline/counts/stored.h"
#include "pipeline/exports/exports.h"

namespace tracedec::analysis {
namespace {

/// Patches, further mappings and records with and without a build id make several images of one file.
class FileIds {
 public:
  explicit FileIds(const Program& program) : program_(&program) {}

  ImageId operator()(ImageId id) {
    std::optional<ImageId>& known = by_id_[id];
    if (known) return *known;
    const Image& image = program_->whole_image(id);
    known = by_place_.try_emplace({image.path, image.found_at, image.found_at.empty() ? &image : nullptr}, id)
                .first->second;
    return *known;
  }

 private:
  const Program* program_;
  ById<std::optional<ImageId>> by_id_;
  std::map<std::tuple<std::string_view, std::string_view, const Image*>, ImageId> by_place_;
};

struct BothStages final : Stage {
  BothStages(BranchCounter& counter, Stage& beside) : branches(counter), other(beside) {}

  bool needs_cycles() const override { return other.needs_cycles(); }
  bool needs_durations() const override { return other.needs_durations(); }
  bool consume(const Batch& batch) override { return branches.consume(batch) && other.consume(batch); }
  void finish() override {
    branches.finish();
    other.finish();
  }

  BranchCounter& branches;
  Stage& other;
};

Ledger run_counter(const Job& job, BranchCounter& counter, Stage& stage) {
  if (job.query.within.empty()) {
    state_of(job.session).on_take_over = std::bind_front(&BranchCounter::take_over, &counter);
    return run(job.session, stage, false);
  }
  FrameFilter filter(job.query.within, FrameFilter::any_depth, false);
  return run_filtered(job, filter, stage, false);
}

bool is_linked(const Binary& binary) { return !binary.layout.segments.empty(); }

/// In the order of their paths, so that a name does not depend on how much ran.
void give_names(std::vector<Binary>& binaries) {
  constexpr std::size_t longest = 200;  // Leaves room for endings.
  std::set<std::string> taken;
  for (Binary& binary : binaries) {
    std::string base(file_name(binary.image->path).substr(0, longest));
    if (binary.image->path == kernel_image) base = "vmlinux";
    binary.name = base;
    for (int number = 2; !taken.insert(binary.name).second; ++number)
      binary.name = fmt::format("{}-{}", base, number);
  }
}

std::vector<Binary> binaries_of(const Program& program,
                                const std::map<ImageId, std::uint64_t>& instructions_by_file) {
  std::vector<Binary> binaries;
  for (const auto& [id, instructions] : instructions_by_file) {
    const Image& image = program.whole_image(id);
    // Code with a list of names has addresses for offsets, even if it is read from an ELF file such as kcore.
    const auto layout = program.has_name_list(id) ? std::nullopt : elf::read_layout(image.bytes);
    binaries.push_back({id, &image, instructions, layout.value_or(elf::Layout())});
  }
  std::ranges::sort(binaries, {}, [](const Binary& binary) {
    return std::tie(binary.image->path, binary.layout.build_id, binary.image->found_at);
  });
  give_names(binaries);
  std::ranges::stable_sort(binaries, std::greater(), &Binary::instructions);
  return binaries;
}

/// Each by what `--binary` takes for it alone.
std::string listed(const std::vector<Binary>& binaries) {
  std::vector<std::string_view> names;
  for (const Binary& binary : binaries) {
    const auto has_path = [&](const Binary& other) { return other.image->path == binary.image->path; };
    const bool needs_id = !binary.layout.build_id.empty() && std::ranges::count_if(binaries, has_path) > 1;
    const std::string_view name = needs_id ? binary.layout.build_id : binary.image->path;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

/// By the recorded path or the build id; else by the file name; else by the path where it is now.
std::vector<Binary> called(const std::string& name, const std::vector<Binary>& binaries) {
  const auto ways = std::to_array<std::function<bool(const Binary&)>>(
      {[&](const Binary& binary) { return binary.image->path == name || binary.layout.build_id == name; },
       [&](const Binary& binary) { return file_name(binary.image->path) == name; },
       [&](const Binary& binary) {
         std::error_code ignored;
         return std::filesystem::equivalent(binary.image->found_at, name, ignored);
       }});
  std::vector<Binary> found;
  for (const auto& matches : ways) {
    if (found.empty()) std::ranges::copy_if(binaries, std::back_inserter(found), matches);
  }
  return found;
}

Result<std::vector<Binary>> choose(const Query& query, const Ledger& ledger, std::vector<Binary> binaries) {
  if (const std::string& name = query.binary; !name.empty()) {
    std::vector<Binary> found = called(name, binaries);
    const auto is_named = [&](const MissingImage& image) {
      return image.path == name || file_name(image.path) == name;
    };
    if (found.empty() && std::ranges::any_of(ledger.missing_images, is_named))
      return Error{fmt::format("{} ran, but its file is missing; name its folder with --symfs", name)};
    if (found.empty()) {
      return Error{fmt::format("no binary called {} ran{}; give --binary one of {}", name,
                               query.within.empty() ? "" : " within " + query.within, listed(binaries))};
    }
    if (found.size() > 1 && is_linked(found.front()))
      return Error{
          fmt::format("several binaries are called {}; give --binary one of {}", name, listed(found))};
    binaries = std::move(found);
  }
  if (std::ranges::none_of(binaries, is_linked)) {
    return Error{
        fmt::format("this format needs a linked ELF file, which the code of {} did not come from; "
                    "name the file with --image or --vmlinux",
                    listed(binaries))};
  }
  std::erase_if(binaries, std::not_fn(is_linked));
  return binaries;
}

CountedBinaries stored_binaries(SessionState& state) {
  const StoredCounts& stored = load_counts(state);
  std::map<ImageId, std::uint64_t> instructions;
  for (const auto& [id, file] : stored.files) instructions[id] = file.instructions;
  return {stored.ledger, [&stored](ImageId id) { return *stored.files.at(id).branches; },
          binaries_of(*state.program, instructions)};
}

Result<CountedBinaries> traced_binaries(const Job& job) {
  Program& program = *state_of(job.session).program;
  auto traced = count_branches(job);
  if (!traced) return traced.error();
  return CountedBinaries{
      std::move(traced->ledger),
      [&program, counter = traced->counter](ImageId id) { return counter->counts_of(id, program); },
      binaries_of(program, traced->counter->instructions_by_file())};
}

}  // namespace

Result<TracedBranches> count_branches(const Job& job, Stage* beside) {
  SessionState& state = state_of(job.session);
  if (has_only_samples(state)) {
    return Error{fmt::format(
        "has samples but no trace, and {} needs every branch; record with perf record -e intel_pt//u or "
        "-e cs_etm//u",
        job.query.export_format)};
  }
  if (has_recorded_calls(state)) return lacks_flow(job.query.export_format, "callgrind and pprof take calls");
  const auto counter = std::make_shared<BranchCounter>(*state.blocks, FileIds(*state.program));
  if (beside == nullptr) return TracedBranches{run_counter(job, *counter, *counter), counter};
  BothStages both(*counter, *beside);
  return TracedBranches{run_counter(job, *counter, both), counter};
}

Result<CountedBinaries> count_binaries(const Job& job) {
  SessionState& state = state_of(job.session);
  auto counted = has_counts(state) ? stored_binaries(state) : traced_binaries(job);
  if (!counted) return counted;
  std::vector<Binary> all = std::exchange(counted->binaries, {});
  if (all.empty()) {
    refuse_empty(job, counted->ledger);
  } else if (auto chosen = choose(job.query, counted->ledger, std::move(all))) {
    counted->binaries = std::move(*chosen);
  } else {
    refuse_empty(job, counted->ledger, chosen.error().message);
  }
  return counted;
}

}  // namespace tracedec::analysis
