#include "tracedec/session.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>

#include "formats/coresight/streams.h"
#include "formats/raw/reader.h"
#include "pipeline/sequencer.h"
#include "pipeline/session_state.h"

namespace tracedec {
namespace {

std::vector<std::uint8_t> head_of(const File& file, std::size_t size) {
  std::vector<std::uint8_t> head(std::min(size, file.size()));
  head.resize(file.read(0, head));
  return head;
}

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
    if (!options.framed && !options.wrap) return format.read(file, folder);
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

std::optional<Error> apply_registers(Session::State& state) {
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

/// The file to read for INPUT, which may be a folder.
std::string file_of(const std::string& input) {
  std::error_code ignored;
  if (input == "-" || !std::filesystem::is_directory(input, ignored)) return input;
  for (const InputFormat& format : Registry().formats) {
    const auto file = std::filesystem::path(input) / format.file_in_folder;
    if (std::filesystem::is_regular_file(file, ignored)) return file;
  }
  return input;
}

/// A mistyped folder would otherwise show only as missing images, or not at all.
void check_folders(Session::State& state) {
  std::vector<std::string> folders = state.options.debug_dirs;
  if (!state.options.symfs.empty()) folders.push_back(state.options.symfs);
  for (const std::string& folder : folders) {
    std::error_code ignored;
    if (std::filesystem::is_directory(folder, ignored)) continue;
    state.recording.warnings.push_back(fmt::format("{} is no folder, so no image is found there", folder));
  }
}

std::string build_id_cache() {
  if (const char* folder = std::getenv("PERF_BUILDID_DIR")) return folder;
  const char* home = std::getenv("HOME");
  return home != nullptr ? std::string(home) + "/.debug" : "";
}

Result<std::unique_ptr<Session::State>> load(const std::shared_ptr<File>& file, std::string_view name,
                                             std::string folder, Options options) {
  const auto about_input = [&](const Error& error) {
    return Error{fmt::format("{}: {}", name, error.message)};
  };
  auto state = std::make_unique<Session::State>();
  state->options = std::move(options);
  auto recording = read_recording(file, folder, state->registry, state->options);
  if (!recording) return about_input(recording.error());
  state->recording = std::move(*recording);
  if (const auto trace_id = state->options.trace_id) {
    if (const auto error = coresight::keep_only_source(*trace_id, state->recording))
      return about_input(*error);
  }
  if (const auto error = apply_registers(*state)) return about_input(*error);
  check_folders(*state);

  auto program =
      Program::load(state->recording.sideband, state->options.images,
                    {state->options.symfs, state->options.debug_dirs, build_id_cache(), std::move(folder)});
  if (!program) return program.error();
  state->program = std::move(*program);
  state->threads.emplace(state->recording.sideband);
  state->blocks.emplace(*state->program);
  return state;
}

}  // namespace

Result<Session> Session::open(const std::string& path, Options options) {
  const std::string file_path = file_of(path);
  const auto file = open_file(file_path);
  if (!file) return file.error();
  const bool piped = path == "-";
  const std::filesystem::path folder = std::filesystem::path(file_path).parent_path();
  auto state = load(*file, piped ? "standard input" : path, piped ? "" : (folder.empty() ? "." : folder),
                    std::move(options));
  if (!state) return state.error();
  return Session(std::move(*state));
}

Result<Session> Session::open_memory(std::span<const std::uint8_t> bytes, Options options) {
  auto state = load(borrow_memory(bytes), "the recording in memory", "", std::move(options));
  if (!state) return state.error();
  return Session(std::move(*state));
}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

void Session::add_stage(Stage& stage) { state_->stages.push_back(&stage); }

Ledger Session::run() { return sequence(*state_); }

}  // namespace tracedec
