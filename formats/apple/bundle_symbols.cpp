#include "formats/apple/bundle_symbols.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include <fmt/format.h>

#include "core/files.h"
#include "formats/apple/uuid.h"
#include "formats/cursor.h"

namespace tracedec::apple {
namespace {

constexpr std::size_t uuid_size = 16;
constexpr std::size_t segment_name_size = 16;

std::string uuid_in(Cursor& cursor) { return fmt::format("{:02x}", fmt::join(cursor.take(uuid_size), "")); }

std::string archive_name(const std::string& uuid) {
  std::string name;
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 8 || i == 12 || i == 16 || i == 20) name += '-';
    name += static_cast<char>(std::toupper(uuid[i]));
  }
  return fmt::format("symbols/stores/{}.symbolsarchive", name);
}

/// The values of an XRIntKeyedDictionary, which has a count, and then keys and values in turn.
std::vector<std::pair<std::uint64_t, KeyedArchive::Object>> by_number(
    const KeyedArchive::Object& dictionary) {
  const std::vector<KeyedArchive::Object> fields = dictionary.unkeyed();
  std::vector<std::pair<std::uint64_t, KeyedArchive::Object>> entries;
  for (std::size_t i = 1; i + 1 < fields.size(); i += 2)
    entries.emplace_back(fields[i].number(), fields[i + 1]);
  return entries;
}

template <typename Entry>
const Entry* covering(const std::map<std::uint64_t, Entry>& by_start, std::uint64_t position) {
  const auto next = by_start.upper_bound(position);
  if (next == by_start.begin()) return nullptr;
  const auto& [start, entry] = *std::prev(next);
  return position - start < entry.size ? &entry : nullptr;
}

/// Instruments calls a stripped function by its address.
bool is_name(std::string_view name) { return !name.empty() && !name.starts_with("0x"); }

}  // namespace

BundleSymbols::BundleSymbols(BundleFiles& files, std::uint64_t run) : files_(files) {
  const auto archive = KeyedArchive::parse(files.read("form.template"));
  if (!archive) {
    fault_ = "form.template " + archive.error().message;
    return;
  }
  const Object top = (*archive)->top();
  read_run(top["com.apple.xray.run.data"]["$1"][std::to_string(run)]);
  read_stores(top, std::to_string(run));
  std::ranges::sort(unload_times_);
  if (loads_.empty()) fault_ = "form.template lists no images in a way that is known";
}

void BundleSymbols::read_run(const Object& run) {
  for (const auto& [device, calibration] : run["mach_time_info"].entries()) {
    // Some ticks, their length as a fraction, and then the ticks and the seconds since 1970 of one moment.
    const std::vector<Object> parts = calibration.items();
    if (parts.size() >= 5 && parts[2].real() > 0)
      clock_ = {parts[3].real(), parts[4].real() * 1e9 - run["startTime"].real(),
                parts[1].real() / parts[2].real()};
  }
  for (const Object& process : run["processDatas"].items()) {
    const std::string name = (process["displayName"] ? process["displayName"] : process["_execname"]).text();
    process_names_.emplace(process["_pid"].number(), file_name(name));
  }
  for (const auto& [tid, thread] : by_number(run["threadsByTID"])) {
    const std::string name =
        (thread["preferredName"] ? thread["preferredName"] : thread["$4"]["overrideName"]).text();
    thread_names_.emplace(tid, name.substr(0, name.rfind("  0x")));
  }
  for (const auto& [pid, store] : by_number(run["symbolsByPid"]))
    read_old_store(static_cast<std::int32_t>(pid), store);
}

void BundleSymbols::read_stores(const Object& top, const std::string& run) {
  read_signature(top["com.apple.xray.symbolstore.kern.signatures"][run].data(), kernel_);
  std::map<std::pair<std::string, std::string>, Bytes> cached_images;
  for (const auto& [cache, images] : top["com.apple.xray.symbolstore.sharedcache.signatures"].entries()) {
    for (const auto& [key, signature] : images.entries())
      cached_images[{plain_uuid(cache), key}] = signature.data();
  }
  for (const auto& [device_and_pid, store] :
       top["com.apple.xray.symbolstoremanager.symbolstores"][run].entries()) {
    const char* pid = device_and_pid.c_str() + (device_and_pid.rfind('.') + 1);
    std::vector<Load>& loads = loads_[static_cast<std::int32_t>(std::strtol(pid, nullptr, 10))];
    const SharedCache cache = read_signature(store["com.apple.xray.symbolstore.signature"].data(), loads);
    for (const Object& key : store["dsc_load_addresses"].items())
      read_signature(cached_images[{cache.uuid, key.text()}], loads, cache.base);
  }
}

/// It has a version, the signatures of the kernel and the process, thread names, a count, and then symbols.
void BundleSymbols::read_old_store(std::int32_t pid, const Object& store) {
  const std::vector<Object> fields = store.unkeyed();
  if (fields.size() < 5) return;
  if (kernel_.empty()) read_signature(fields[1].data(), kernel_);
  read_signature(fields[2].data(), loads_[pid]);
  Names& names = old_names_[pid];
  for (const Object& symbol : std::span(fields).subspan(5)) {
    // Name, file, image, flags, a count, that many addresses with their lines, start and size.
    const std::vector<Object> parts = symbol.unkeyed();
    if (parts.size() < 7 || parts[4].number() > (parts.size() - 7) / 2) continue;
    const std::size_t end = 5 + 2 * parts[4].number();
    if (is_name(parts[0].text()))
      names.functions[parts[end].number()] = {parts[end + 1].number(), parts[0].text()};
    for (std::size_t i = 5; i < end; i += 2)
      names.lines[parts[i].number()] = {1, parts[1].text(),
                                        static_cast<std::uint32_t>(parts[i + 1].number())};
  }
}

/// A signature lists the images of a process, with the places of their segments.
BundleSymbols::SharedCache BundleSymbols::read_signature(Bytes signature, std::vector<Load>& loads,
                                                         std::uint64_t base) {
  constexpr std::uint32_t magic = 0xff01ff02;
  constexpr std::uint32_t shared_cache_magic = 0xc0ffee;
  Cursor cursor(signature);
  if (cursor.u32() != magic) return {};
  cursor.skip(16);
  for (std::uint32_t images = cursor.u32(); images > 0 && cursor.ok(); --images) {
    Load load{.image = {.id = uuid_in(cursor)}};
    cursor.skip(16);  // Flags, and when it was loaded.
    if (const std::uint64_t until = cursor.u64(); until < INT64_MAX) {
      load.until_ns = clock_.to_ns(until);
      unload_times_.push_back(load.until_ns);
    }
    cursor.skip(8);  // The processor.
    std::uint32_t segments = cursor.u32();
    load.image.path = cursor.counted_text();
    for (; segments > 0 && cursor.ok(); --segments) {
      load.segment = cursor.padded_text(segment_name_size);
      load.start = base + cursor.u64();
      load.size = cursor.u64();
      if (load.segment.starts_with("__TEXT")) loads.push_back(load);
    }
  }
  if (cursor.u32() != shared_cache_magic) return {};
  cursor.skip(4);
  return {uuid_in(cursor), cursor.u64()};
}

const BundleSymbols::Archive& BundleSymbols::archive_of(const std::string& uuid) {
  constexpr std::uint32_t known_version = 7;
  const auto [entry, is_new] = archives_.try_emplace(uuid);
  Archive& archive = entry->second;
  if (!is_new) return archive;
  const std::vector<std::uint8_t> bytes = files_.read(archive_name(uuid));
  if (bytes.empty()) return archive;
  Cursor cursor(bytes);
  const bool is_known = cursor.u32() == known_version && cursor.u32() == bytes.size();
  const std::uint32_t segments = cursor.u32();
  const std::uint32_t sections = cursor.u32();
  const std::uint32_t symbols = cursor.u32();
  // Where another table comes before the lines, its size is not known.
  const bool are_lines_next = cursor.u32() == 0;
  const std::uint32_t lines = cursor.u32();
  cursor.skip(56);
  const Bytes strings = Bytes(bytes).last(std::min<std::size_t>(cursor.u32(), bytes.size()));
  cursor.skip(8);
  const auto text_at = [&](std::uint32_t offset) {
    return offset > 0 && offset < strings.size() ? Cursor(strings.subspan(offset)).terminated_text() : "";
  };
  if (!is_known) {
    fault_ = archive_name(uuid) + " is damaged or of a version that is not known";
    return archive;
  }

  for (Cursor table(cursor.take(segments, 32)); !table.rest().empty();) {
    const std::uint64_t start = table.u64();
    table.skip(8);
    archive.segments.emplace(table.padded_text(segment_name_size), start);
  }
  cursor.skip(sections, 24);
  for (Cursor table(cursor.take(symbols, 24)); !table.rest().empty(); table.skip(4)) {
    const std::uint32_t start = table.u32();
    const std::uint32_t size = table.u32();
    table.skip(4);
    std::string name = text_at(table.u32());
    const std::string linked = text_at(table.u32());
    if (name.empty()) name = linked.substr(linked.starts_with('_') ? 1 : 0);
    if (is_name(name)) archive.names.functions[start] = {size, name};
  }
  for (Cursor table(cursor.take(are_lines_next ? lines : 0, 20)); !table.rest().empty(); table.skip(4)) {
    const std::uint32_t start = table.u32();
    archive.names.lines[start] = {table.u32(), text_at(table.u32()), table.u32()};
  }
  return archive;
}

std::uint64_t BundleSymbols::Clock::to_ns(std::uint64_t then) const {
  const double ns = time_ns + (static_cast<double>(then) - ticks) * ns_per_tick;
  return ns > 0 ? static_cast<std::uint64_t>(std::min(ns, 1e18)) : 0;
}

std::vector<RecordedPlace::Name> BundleSymbols::Names::at(std::uint64_t position) const {
  const Function* function = covering(functions, position);
  if (function == nullptr) return {};
  const Line* line = covering(lines, position);
  return {{function->name, line != nullptr ? line->file : "", line != nullptr ? line->line : 0}};
}

std::string BundleSymbols::thread_name(std::int32_t pid, std::uint64_t tid) const {
  const auto own = thread_names_.find(tid);
  if (own != thread_names_.end() && is_name(own->second)) return own->second;
  const auto process = process_names_.find(pid);
  return process != process_names_.end() ? process->second : "";
}

std::size_t BundleSymbols::era_of(std::uint64_t time_ns) const {
  return std::ranges::upper_bound(unload_times_, time_ns) - unload_times_.begin();
}

/// Of those that were ever there, the first to be unloaded after then; else the last.
const BundleSymbols::Load* BundleSymbols::load_at(std::int32_t pid, std::uint64_t time_ns,
                                                  std::uint64_t address) {
  const auto rank = [&](const Load& load) {
    return load.until_ns > time_ns ? std::pair(0, load.until_ns) : std::pair(1, ~load.until_ns);
  };
  const Load* best = nullptr;
  for (const std::vector<Load>* loads : {&loads_[pid], &kernel_}) {
    for (const Load& load : *loads) {
      if (address - load.start < load.size && (best == nullptr || rank(load) < rank(*best))) best = &load;
    }
  }
  return best;
}

RecordedPlace BundleSymbols::place_of(std::int32_t pid, std::uint64_t time_ns, std::uint64_t address,
                                      RecordedPlaces& places) {
  RecordedPlace place{.position = address, .ip = address, .names = old_names_[pid].at(address)};
  const Load* load = load_at(pid, time_ns, address);
  if (load == nullptr) return place;
  place.image = &places.add(load->image);
  place.basis = RecordedPlace::Basis::load_address;
  place.position = address - load->start;
  const Archive& archive = archive_of(load->image.id);
  // The kernel's segments are moved apart when it is loaded.
  if (load->segment != "__TEXT") {
    const auto linked = archive.segments.find(load->segment);
    place.position = linked != archive.segments.end() ? place.position + linked->second : no_address;
  }
  if (place.names.empty()) place.names = archive.names.at(place.position);
  return place;
}

}  // namespace tracedec::apple
