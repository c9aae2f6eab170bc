#include "formats/coresight/snapshot.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "formats/coresight/devices.h"
#include "formats/coresight/streams.h"

namespace tracedec::coresight {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_devices = 4096;

struct Core {
  std::string name{};  ///< In lower case.
  std::int32_t number = 0;
  Registers settings{};
  std::vector<MappingRecord> dumps{};
};

std::optional<Layout> layout_named(const std::string& format) {
  if (format == "coresight" || format.empty()) return Layout::memory;
  if (format == "source_data") return Layout::unframed;
  if (format == "dstream_coresight") return Layout::dstream;
  return std::nullopt;
}

bool same_dump(const MappingRecord& a, const MappingRecord& b) {
  return std::tie(a.start, a.size, a.file_offset, a.path) == std::tie(b.start, b.size, b.file_offset, b.path);
}

class SnapshotReader {
 public:
  explicit SnapshotReader(fs::path folder) : folder_(std::move(folder)) {}

  Result<Recording> read(const Ini& index) && {
    const std::string metadata = index.section("trace").text("metadata");
    if (metadata.empty()) return Error{"the snapshot names no trace metadata; take it again with tracing on"};
    auto trace = read_ini(metadata);
    if (!trace) return Error{trace.error().message + "; copy the whole snapshot folder"};
    trace_ = std::move(*trace);

    const auto& devices = index.section("device_list").entries;
    if (devices.size() > most_devices)
      return Error{
          fmt::format("the snapshot lists more than {} devices; check its [device_list]", most_devices)};
    for (const auto& [key, name] : devices) add_device(name);
    for (const std::string& name : parse_list(trace_.section("trace_buffers").text("buffers"))) {
      add_buffer(trace_.section(name), name);
    }
    if (recording_.streams.empty()) {
      return Error{fmt::format("no trace buffer can be read ({}); check {}",
                               recording_.losses.empty() ? "none is listed" : recording_.losses[0].detail,
                               metadata)};
    }
    const std::string description = index.section("snapshot").text("description");
    if (!description.empty()) recording_.facts.emplace_back("description", description);
    return std::move(recording_);
  }

 private:
  /// The entry of a folder that has this name, in any letter case.
  fs::path spelling_in(const fs::path& folder, const fs::path& name) const {
    std::error_code error;
    if (fs::exists(folder_ / folder / name, error)) return name;
    std::set<fs::path> matches;
    for (fs::directory_iterator entry(folder_ / folder, error), end; entry != end; entry.increment(error)) {
      if (lower_case(entry->path().filename().native()) == lower_case(name.native()))
        matches.insert(entry->path().filename());
    }
    return matches.size() == 1 ? *matches.begin() : name;
  }

  /// A name that the snapshot gives, perhaps as Windows would take it. It cannot lead out of the folder.
  std::string own_name(std::string name) const {
    std::ranges::replace(name, '\\', '/');
    const bool has_drive = name.find(":/") == 1;
    const fs::path given = has_drive ? fs::path(name).filename() : fs::path(name);
    fs::path own;
    for (const fs::path& part : ("/" / given).lexically_normal().relative_path())
      own /= spelling_in(own, part);
    return own;
  }

  Result<std::shared_ptr<File>> open(const std::string& name) {
    std::error_code ignored;
    const std::string own = own_name(name);
    if (!fs::is_regular_file(folder_ / own, ignored)) return Error{fmt::format("there is no file {}", name)};
    recording_.companions.push_back(own);
    return open_regular_file(folder_ / own);
  }

  Result<Ini> read_ini(const std::string& name) {
    const auto file = open(name);
    if (!file) return file.error();
    auto ini = Ini::read(**file);
    if (!ini) return Error{fmt::format("{} is {}", name, ini.error().message)};
    return ini;
  }

  void add_device(const std::string& file_name) {
    const auto device = read_ini(file_name);
    if (!device) {
      warn(device.error().message + ", so that device is left out");
      return;
    }
    const IniSection& about = device->section("device");
    const std::string kind = lower_case(about.text("class"));
    if (kind == "trace_source") {
      sources_.push_back(SourceDevice::read(*device));
      sources_.back().stream.name = about.text("name");
    } else if (kind == "core") {
      Core core{.name = lower_case(about.text("name")),
                .number = static_cast<std::int32_t>(cores_.size()),
                .settings = core_settings(about.text("type"))};
      for (const IniSection& section : device->sections) {
        if (section.name.starts_with("dump")) add_dump_of_memory(section, file_name, core);
      }
      cores_.push_back(std::move(core));
    }
  }

  void add_dump_of_memory(const IniSection& section, const std::string& device_file, Core& core) {
    const auto number_or_zero = [&](std::string_view key) {
      return section.text(key).empty() ? 0 : parse_number(section.text(key));
    };
    const std::string name = section.text("file");
    const auto address = parse_number(section.text("address"));
    const auto offset = number_or_zero("offset");
    const auto length = number_or_zero("length");
    if (name.empty() || !address || !offset || !length) {
      warn(fmt::format("[{}] in {} is left out: check its file, address, offset and length", section.name,
                       device_file));
      return;
    }
    std::uint64_t size = *length;
    // An absent dump stays mapped where its length is known, so that gaps can name it.
    if (const auto file = open(name)) {
      const std::uint64_t present = (*file)->size() - std::min(*offset, (*file)->size());
      if (size > present) warn(fmt::format("the memory dump {} is shorter than the snapshot says", name));
      size = size == 0 ? present : std::min(size, present);
    } else {
      warn(file.error().message + ", so that memory dump is missing; --image can supply its code");
    }
    if (size == 0) return;
    core.dumps.push_back(
        {.start = *address, .size = size, .file_offset = *offset, .path = own_name(name), .in_place = true});
  }

  /// Cores with the same dumps share a pid. Tools often list shared memory under one core only.
  std::int32_t memory_of(const Core& core) {
    const auto sharer = std::ranges::find_if(cores_, [&](const Core& other) {
      if (core.dumps.empty()) return !other.dumps.empty() && other.settings == core.settings;
      return std::ranges::equal(core.dumps, other.dumps, same_dump);
    });
    const Core& owner = sharer != cores_.end() ? *sharer : core;
    const std::int32_t pid = unknown_id - 1 - owner.number;
    std::vector<MappingRecord>& mappings = recording_.sideband.mappings;
    if (std::ranges::count(mappings, pid, &MappingRecord::pid) == 0) {
      // A later mapping hides an earlier one, but of dumps that overlap the first counts.
      for (std::size_t index = owner.dumps.size(); index-- > 0;) {
        mappings.emplace_back(owner.dumps[index]).pid = pid;
      }
    }
    return pid;
  }

  const Core* core_of(const SourceDevice& source) const {
    for (const auto& [core_name, source_name] : trace_.section("core_trace_sources").entries) {
      if (lower_case(source_name) != lower_case(source.stream.name)) continue;
      const auto core = std::ranges::find(cores_, core_name, &Core::name);
      if (core != cores_.end()) return &*core;
    }
    return nullptr;
  }

  bool writes_to(const SourceDevice& source, const std::string& buffer) const {
    const IniSection& routes = trace_.section("source_buffers");
    const auto buffers = parse_list(lower_case(routes.text(lower_case(source.stream.name))));
    return routes.entries.empty() || std::ranges::count(buffers, lower_case(buffer)) != 0;
  }

  TraceStream describe(const std::string& buffer, std::optional<std::uint8_t> trace_id) {
    const auto source = std::ranges::find_if(sources_, [&](const SourceDevice& candidate) {
      return writes_to(candidate, buffer) && (!trace_id || candidate.stream.trace_id == trace_id);
    });
    if (source == sources_.end()) {
      TraceStream unknown = unknown_source(trace_id);
      unknown.name = buffer;
      return unknown;
    }
    TraceStream stream = source->stream;
    if (!source->fault.empty()) warn(fmt::format("{} cannot be decoded: {}", stream.name, source->fault));
    stream.name += " in " + buffer;
    if (stream.protocol == "stm" || stream.protocol == "itm") return stream;

    const Core* core = core_of(*source);
    const bool is_armv7 = stream.protocol == "etm3" || stream.protocol == "ptm";
    stream.registers.merge(core != nullptr ? Registers(core->settings)
                                           : core_settings(is_armv7 ? "ARMv7-A" : "ARM-AA64"));
    if (core != nullptr) {
      stream.cpu = core->number;
      stream.memory = memory_of(*core);
    } else {
      warn(fmt::format("the snapshot names no core for {}; give its code with --image", stream.name));
    }
    return stream;
  }

  void add_buffer(const IniSection& section, const std::string& section_name) {
    const std::string name = section.text("name").empty() ? section_name : section.text("name");
    const auto lose = [&](GapCause cause, const std::string& why) {
      recording_.losses.push_back({.cause = cause, .detail = fmt::format("buffer {}: {}", name, why)});
    };
    const auto layout = layout_named(lower_case(section.text("format")));
    if (!layout) {
      lose(GapCause::unsupported, fmt::format("its format {} is not known", section.text("format")));
      return;
    }
    const std::vector<std::string> files = parse_list(section.text("file"));
    if (files.empty()) lose(GapCause::file_truncated, "it names no file");

    TraceRun bytes;
    for (const std::string& file_name : files) {
      const auto file = open(file_name);
      if (!file) {
        // What follows would not continue what came before.
        lose(GapCause::file_truncated, file.error().message);
        break;
      }
      recording_.files.push_back(*file);
      bytes.append({.file = file->get(), .size = (*file)->size()});
    }
    if (bytes.size() == 0) return;
    add_dump(std::move(bytes), *layout, [&](auto trace_id) { return describe(name, trace_id); }, recording_);
  }

  void warn(std::string warning) {
    if (std::ranges::count(recording_.warnings, warning) == 0)
      recording_.warnings.push_back(std::move(warning));
  }

  fs::path folder_;
  Ini trace_;
  std::vector<Core> cores_;
  std::vector<SourceDevice> sources_;
  Recording recording_{.format = "snapshot"};
};

}  // namespace

bool recognises_snapshot(Bytes head) {
  const auto ini = Ini::read(*borrow_memory(head));
  return ini && !ini->section("snapshot").name.empty();
}

Result<Recording> read_snapshot(const std::shared_ptr<File>& index, const std::string& folder) {
  if (folder.empty()) return Error{"a snapshot.ini needs the files beside it; name its folder"};
  const auto ini = Ini::read(*index);
  if (!ini) return Error{ini.error().message + "; name the folder of a snapshot"};
  return SnapshotReader(folder).read(*ini);
}

}  // namespace tracedec::coresight
