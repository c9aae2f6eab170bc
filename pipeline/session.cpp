#include "tracedec/session.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <fmt/format.h>

#include "core/selection.h"
#include "formats/coresight/streams.h"
#include "formats/raw/reader.h"
#include "pipeline/analysis.h"
#include "pipeline/counts/stored.h"
#include "pipeline/recorded_calls.h"
#include "pipeline/sequencer.h"

namespace tracedec {
namespace {

template <typename Items>
std::string names_of(const Items& items) {
  std::string names;
  for (const auto& item : items) names += fmt::format("{}{}", names.empty() ? "" : ", ", item.name);
  return names;
}

Result<Recording> read_recording(const std::shared_ptr<File>& file, const std::string& folder,
                                 const Registry& registry, const Options& options) {
  if (file->size() == 0) return Error{"the file is empty; check that the recording finished"};
  if (!options.raw_protocol.empty()) {
    if (registry.protocol(options.raw_protocol) != nullptr)
      return raw::read(file, options.raw_protocol, options);
    return Error{fmt::format("no protocol is called {}; use one of: {}", options.raw_protocol,
                             names_of(registry.protocols))};
  }
  const std::vector<std::uint8_t> head = head_of(*file, 4096);
  for (const InputFormat& format : registry.formats) {
    if (!format.recognises(head)) continue;
    if (!options.framed && !options.wrap) return format.read(file, folder, options);
    return Error{fmt::format("a {} is no bare dump; leave out --framed and --wrap", format.name)};
  }
  // A bare stream may start anywhere between two sync points.
  const std::vector<std::uint8_t> longer_head = head_of(*file, 256 * 1024);
  for (const Protocol& protocol : registry.protocols) {
    if (protocol.recognises(longer_head)) return raw::read(file, protocol.name, options);
  }
  return Error{fmt::format(
      "not a recording of a known format ({}); if it is a bare trace, name its protocol with --raw ({})",
      names_of(registry.formats), names_of(registry.protocols))};
}

std::optional<Error> apply_registers(SessionState& state) {
  std::vector<std::string_view> protocols;
  std::vector<std::string_view> known;
  for (TraceStream& stream : state.recording.streams) {
    const Protocol* protocol = state.registry.protocol(stream.protocol);
    if (protocol == nullptr) continue;
    if (std::ranges::count(protocols, protocol->name) == 0) protocols.push_back(protocol->name);
    for (const std::string_view name : protocol->register_names) {
      if (std::ranges::count(known, name) == 0) known.push_back(name);
      const auto given = state.options.registers.find(std::string(name));
      if (given != state.options.registers.end()) stream.registers[given->first] = given->second;
    }
  }
  for (const auto& [name, value] : state.options.registers) {
    if (protocols.empty() || std::ranges::count(known, name) != 0) continue;
    return Error{fmt::format("{} trace has no setting called {}; use one of: {}",
                             fmt::join(protocols, " or "), name, fmt::join(known, ", "))};
  }
  return std::nullopt;
}

bool reports_cut(const Recording& recording) {
  const auto is_cut = [](const TraceLoss& loss) { return loss.cause == GapCause::file_truncated; };
  for (const TraceStream& stream : recording.streams) {
    for (const TraceRun& run : stream.runs) {
      if (std::ranges::any_of(run.losses_after, is_cut)) return true;
    }
  }
  return std::ranges::any_of(recording.losses, is_cut);
}

/// One cut is one gap, and a format that can see it has placed it better.
void add_damage(const archive::Damage& damage, Recording& recording) {
  for (const TraceLoss& loss : damage.losses) {
    recording.warnings.push_back(loss.detail + "; copy it again");
    if (loss.cause != GapCause::file_truncated || !reports_cut(recording)) recording.losses.push_back(loss);
  }
  std::ranges::copy(damage.warnings, std::back_inserter(recording.warnings));
}

/// A mistyped folder would otherwise show only as missing images, or not at all.
void check_folders(SessionState& state) {
  std::vector<std::string> folders = state.options.debug_dirs;
  if (!state.options.symfs.empty()) folders.push_back(state.options.symfs);
  for (const std::string& folder : folders) {
    std::error_code ignored;
    if (std::filesystem::is_directory(folder, ignored)) continue;
    state.recording.warnings.push_back(fmt::format("{} is no folder, so no image is found there", folder));
  }
}

void check_vmlinux(SessionState& state) {
  if (state.options.vmlinux.empty() || !state.recording.sideband.kernel_folder.empty() ||
      state.recording.streams.empty())
    return;
  state.recording.warnings.emplace_back(
      "a kernel patches itself as it boots, so vmlinux is not quite the code that ran, and flow near a "
      "patched place may be wrong; record with --kcore");
}

std::optional<Error> check_selection(const SessionState& state) {
  const Selection& selection = state.options.selection;
  const auto [number, count] = selection.shard;
  if (number == 0 || number > count)
    return Error{fmt::format("there is no shard {} of {}; they count from 1", number, count)};
  if (has_counts(state) && is_partial(selection))
    return Error{"counts have no threads, CPUs or times to select; select when you export them"};
  if (count > 1 && state.recording.streams.empty())
    return Error{"has no hardware trace to cut into shards; leave out --shard"};
  return std::nullopt;
}

Result<std::unique_ptr<SessionState>> load(Result<Input> opened, Options& options) {
  if (!opened) return opened.error();
  auto state = std::make_unique<SessionState>();
  state->options = std::move(options);
  state->registry = Registry(state->options.extensions);
  const Input& input = state->input = std::move(*opened);
  auto recording = input.file ? read_recording(input.file, input.folder, state->registry, state->options)
                              : input.folder_format.read(input.folder, state->options);
  if (!recording) return about(input, recording.error());
  state->recording = std::move(*recording);
  if (const auto trace_id = state->options.trace_id) {
    if (const auto error = coresight::keep_only_source(*trace_id, state->recording))
      return about(input, *error);
  }
  if (const auto error = apply_registers(*state)) return about(input, *error);
  if (const auto error = check_selection(*state)) return about(input, *error);
  add_damage(input.damage, state->recording);
  check_folders(*state);
  check_vmlinux(*state);

  const Options& given = state->options;
  auto program = Program::load(
      state->recording.sideband, given.images,
      {given.symfs, given.debug_dirs, input.build_id_caches, input.folder, given.vmlinux, given.kallsyms});
  if (!program) return program.error();
  state->program = std::move(*program);
  std::ranges::copy(state->program->load_warnings(), std::back_inserter(state->recording.warnings));
  state->threads.emplace(state->recording.sideband);
  state->blocks.emplace(*state->program);
  state->names.emplace(*state->blocks, *state->program);
  for (const std::shared_ptr<Stage>& stage : given.extensions.stages) state->stages.push_back(stage.get());
  return state;
}

/// For stages that will get no flow.
void dismiss_stages(SessionState& state) {
  for (Stage* stage : std::exchange(state.stages, {})) stage->finish();
}

/// The stages may be gone after a run, even one that an exception of theirs has ended.
struct StageLease {
  SessionState& state;
  ~StageLease() {
    state.stages.clear();
    state.on_take_over = {};
  }
};

struct CallbackStage final : Stage {
  explicit CallbackStage(const std::function<bool(const Batch&)>& given) : callback(given) {}
  bool consume(const Batch& batch) override { return callback(batch); }

  const std::function<bool(const Batch&)>& callback;
};

}  // namespace

Result<Session> Session::open(const std::string& path, Options options) {
  auto state = load(open_input(path, options), options);
  if (!state) return state.error();
  return Session(std::move(*state));
}

Result<Session> Session::open_memory(std::span<const std::uint8_t> bytes, Options options) {
  auto state = load(open_input(bytes, options), options);
  if (!state) return state.error();
  return Session(std::move(*state));
}

Session::Session(std::unique_ptr<SessionState> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

void Session::add_stage(Stage& stage) { state_->stages.push_back(&stage); }

Ledger Session::run() {
  const StageLease lease{*state_};
  if (!has_counts(*state_) && !has_recorded_calls(*state_)) return sequence(*state_);
  recorded::Listener nobody;
  Ledger ledger = has_counts(*state_) ? stored_ledger(*state_) : walk_calls(*state_, nobody);
  dismiss_stages(*state_);
  return ledger;
}

Ledger Session::run(const std::function<bool(const Batch&)>& consume) {
  CallbackStage stage(consume);
  add_stage(stage);
  return run();
}

Result<Ledger> Session::write(std::string_view format, const Sink& sink) {
  const StageLease lease{*state_};
  const analysis::Query query{.export_format = std::string(format)};
  std::vector<std::string> notes;
  std::optional<Error> refusal;
  bool is_whole = true;
  Result<Ledger> ledger = analysis::export_profile(
      {.session = *this,
       .query = query,
       .sink = [&](std::string_view bytes) { return is_whole = is_whole && sink(bytes); },
       .tell = [&](std::string_view note) { notes.emplace_back(note); },
       .refuse = [&](Error reason) { refusal = std::move(reason); },
       .input_name = state_->input.name});
  dismiss_stages(*state_);
  if (!ledger || refusal) return about(state_->input, ledger ? *refusal : ledger.error());
  ledger->complete = ledger->complete && is_whole;
  std::ranges::move(notes, std::back_inserter(ledger->warnings));
  return ledger;
}

}  // namespace tracedec
