#include "formats/archive/manifest.h"

#include <fstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <zlib.h>

namespace tracedec::archive {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::string_view format_name = "tracedec-pack";

template <typename T>
void put(Json& object, const char* key, const std::optional<T>& value) {
  if (value) object[key] = *value;
}

template <typename T>
void get(const Json& object, const char* key, std::optional<T>& value) {
  if (object.contains(key)) value = object.at(key).get<T>();
}

/// Neither tar nor libarchive's zstd has a checksum of the contents.
std::uint64_t crc_of(const File& file) {
  std::vector<std::uint8_t> buffer(256 * 1024);
  uLong crc = 0;
  for (std::uint64_t done = 0;;) {
    const std::size_t count = file.read(done, buffer);
    if (count == 0) return crc;
    crc = crc32_z(crc, buffer.data(), count);
    done += count;
  }
}

/// As a path that cannot lead out of the pack.
std::string member_name(const Json& name) {
  return ("/" / fs::path(name.get<std::string>())).lexically_normal().relative_path();
}

void check_member(const Json& listed, const fs::path& folder, Damage& damage) {
  const std::string name = member_name(listed.at("name"));
  // JSON cannot hold a name that is not UTF-8.
  if (name.find("\xef\xbf\xbd") != std::string::npos) return;
  const auto member = open_regular_file(folder / name);
  const std::uint64_t size = member ? (*member)->size() : 0;
  if (member && size == listed.at("size") && crc_of(**member) == listed.at("crc32")) return;
  const bool is_short = size < listed.at("size");
  const bool is_recording = name.starts_with("recording/");
  std::string what = member ? fmt::format("{} is {} in the pack", name, is_short ? "cut short" : "damaged")
                            : "the pack lacks " + name;
  std::error_code ignored;
  if (member && (!is_recording || must_be_whole(folder / name))) {
    fs::remove(folder / name, ignored);
    what += ", and is left out";
  }
  // What an image's absence costs shows in the gaps for its code.
  if (!is_recording || (is_short && !damage.losses.empty())) {
    damage.warnings.push_back(what + "; copy or make it again");
  } else {
    damage.losses.push_back({.cause = is_short ? GapCause::file_truncated : GapCause::file_damaged,
                             .input_offset = is_short ? size : 0,
                             .detail = is_short ? what : what + ", at a place that is not known"});
  }
}

Result<Manifest> parse(const Json& document, const fs::path& folder, Damage& damage) {
  if (document.at("format") != format_name) return Error{"its manifest.json is not that of a pack"};
  if (const int version = document.at("version"); version > Manifest::version) {
    return Error{fmt::format("is a pack of version {}, and this tracedec reads up to {}; use a newer one",
                             version, Manifest::version)};
  }
  for (const Json& file : document.at("files")) check_member(file, folder, damage);
  Manifest manifest{member_name(document.at("input"))};
  Options& options = manifest.options;
  options.raw_protocol = document.value("raw", "");
  options.framed = document.value("framed", false);
  get(document, "trace_id", options.trace_id);
  get(document, "wrap", options.wrap);
  options.registers = document.value("registers", options.registers);
  for (const Json& given : document.value("images", Json::array())) {
    manifest.image_members.push_back(member_name(given.at("file")));
    ImageOption& image = options.images.emplace_back(ImageOption{given.at("path")});
    get(given, "offset", image.offset);
    get(given, "size", image.size);
    get(given, "address", image.address);
  }
  return manifest;
}

}  // namespace

std::string to_json(const Manifest& manifest, const std::vector<Member>& members) {
  const Options& options = manifest.options;
  Json document{{"format", format_name}, {"version", Manifest::version}, {"input", manifest.input}};
  if (!options.raw_protocol.empty()) document["raw"] = options.raw_protocol;
  if (options.framed) document["framed"] = true;
  put(document, "trace_id", options.trace_id);
  put(document, "wrap", options.wrap);
  if (!options.registers.empty()) document["registers"] = options.registers;
  for (std::size_t i = 0; i < options.images.size(); ++i) {
    const ImageOption& image = options.images[i];
    Json given{{"file", manifest.image_members[i]}, {"path", image.path}};
    put(given, "offset", image.offset);
    put(given, "size", image.size);
    put(given, "address", image.address);
    document["images"].push_back(given);
  }
  for (const Member& member : members)
    document["files"].push_back(
        {{"name", member.name}, {"size", member.contents->size()}, {"crc32", crc_of(*member.contents)}});
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Result<Manifest> read_manifest(const fs::path& folder, Damage& damage) {
  constexpr int deepest_value = 16;
  const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    return depth <= deepest_value;
  };
  try {
    return parse(Json::parse(std::ifstream(folder / Manifest::file_name), is_shallow), folder, damage);
  } catch (const Json::exception& failure) {
    return Error{fmt::format("its manifest.json is damaged ({}); make the pack again", failure.what())};
  }
}

}  // namespace tracedec::archive
