#include "pipeline/settings.h"

#include <algorithm>
#include <array>

#include "pipeline/values.h"

namespace tracedec {
namespace {

using namespace values;

template <std::string Options::* Member>
bool set_text(std::string_view text, Options& options) {
  options.*Member = text;
  return true;
}

template <std::vector<std::int32_t> Selection::* Member>
bool add_ids(std::string_view text, Options& options) {
  return parse_ids(text, options.selection.*Member);
}

bool add_debug_dir(std::string_view text, Options& options) {
  return !options.debug_dirs.emplace_back(text).empty();
}

bool add_image(std::string_view text, Options& options) {
  return !options.images.emplace_back(parse_image(text)).path.empty();
}

bool set_framed(std::string_view text, Options& options) {
  options.framed = text == "1";
  return options.framed || text == "0";
}

bool set_trace_id(std::string_view text, Options& options) {
  const std::uint64_t id = parse_number(text).value_or(0);
  options.trace_id = static_cast<std::uint8_t>(id);
  return id >= 1 && id <= 0x6f;
}

bool set_wrap(std::string_view text, Options& options) {
  return (options.wrap = parse_number(text)).has_value();
}

bool set_time(std::string_view text, Options& options) { return parse_time_range(text, options.selection); }

bool set_shard(std::string_view text, Options& options) { return parse_shard(text, options.selection.shard); }

bool set_engine(std::string_view text, Options& options) {
  options.engine = text == "verify" ? Engine::verify : Engine::automatic;
  if (text == "reference") options.engine = Engine::reference;
  return text == "auto" || options.engine != Engine::automatic;
}

bool set_jobs(std::string_view text, Options& options) {
  constexpr std::uint64_t most = 4096;
  const std::uint64_t count = parse_number(text).value_or(0);
  options.threads = static_cast<unsigned>(count);
  return count >= 1 && count <= most;
}

constexpr auto all_settings = std::to_array<Setting>({
    {"symfs", "DIR", set_text<&Options::symfs>},
    {"debug-dir", "DIR", add_debug_dir},
    {"vmlinux", "FILE", set_text<&Options::vmlinux>},
    {"kallsyms", "FILE", set_text<&Options::kallsyms>},
    {"toc", "FILE", set_text<&Options::toc>},
    {"image", "FILE[:OFFSET[:SIZE]][@ADDRESS]", add_image},
    {"raw", "PROTOCOL", set_text<&Options::raw_protocol>},
    {"framed", "0|1", set_framed},
    {"trace-id", "N", set_trace_id},
    {"wrap", "OFFSET", set_wrap},
    {"reg", "NAME=VALUE", parse_register},
    {"pid", "N,N-N", add_ids<&Selection::pids>},
    {"tid", "N,N-N", add_ids<&Selection::tids>},
    {"cpu", "N,N-N", add_ids<&Selection::cpus>},
    {"time", "A,B", set_time},
    {"shard", "K/N", set_shard},
    {"engine", "auto|reference|verify", set_engine},
    {"jobs", "N", set_jobs},
});

}  // namespace

std::span<const Setting> settings() { return all_settings; }

const Setting* setting_called(std::string_view name) {
  const auto* found = std::ranges::find(all_settings, name, &Setting::name);
  return found != all_settings.end() ? found : nullptr;
}

}  // namespace tracedec
