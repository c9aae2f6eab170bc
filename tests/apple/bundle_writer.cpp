#include "apple/bundle_writer.h"

#include <fstream>
#include <map>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <zlib.h>

#include "support/shell.h"

namespace tracedec::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using Shape = BundlePlan::Shape;
using Words = std::vector<std::uint64_t>;

constexpr std::uint64_t pid = 77;
constexpr std::uint64_t none = UINT32_MAX;
constexpr std::uint64_t text_size = 0x100000;
constexpr std::uint64_t cache_base = 0x180000000;
constexpr std::uint64_t first_tick = 9'000'000;

std::string little(std::uint64_t value, std::size_t size = 4) {
  std::string bytes;
  for (; bytes.size() < size; value >>= 8) bytes += static_cast<char>(value);
  return bytes;
}

std::string big(std::uint64_t value, std::size_t size = 4) {
  const std::string bytes = little(value, size);
  return {bytes.rbegin(), bytes.rend()};
}

std::string padded(std::string text, std::size_t size) {
  text.resize(size);
  return text;
}

std::string from_hex(const std::string& hex) {
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2)
    bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  return bytes;
}

json data(const std::string& bytes) { return {{"NS.data", json::binary({bytes.begin(), bytes.end()})}}; }
json array(const std::vector<json>& items) { return {{"NS.objects", items}}; }

json dictionary(const json& entries) {
  json result = {{"NS.keys", json::array()}, {"NS.objects", json::array()}};
  for (const auto& [key, value] : entries.items()) {
    result["NS.keys"].push_back(std::isdigit(key[0]) != 0 && key.size() < 9 ? json(std::stoi(key))
                                                                            : json(key));
    result["NS.objects"].push_back(value);
  }
  return result;
}

json unkeyed(const std::vector<json>& fields) {
  json result = json::object();
  for (const json& field : fields) result[fmt::format("${}", result.size())] = field;
  return result;
}

/// A binary property list, as NSKeyedArchiver lays it out.
class Archiver {
 public:
  std::string write(const json& top) {
    const std::string fields = members(top);
    const std::string objects = add(head(0xa0, archived_.size() / 4) + archived_);
    const std::string keys = value("$top") + value("$objects");
    add(head(0xd0, 2) + keys + fields + objects);
    return bytes_ + offsets_ + padded("", 6) + "\4\4" + big(count_, 8) + big(count_ - 1, 8) +
           big(bytes_.size(), 8);
  }

 private:
  static std::string head(int kind, std::size_t size) {
    return size < 15 ? big(kind + size, 1) : big(kind + 15, 1) + '\x12' + big(size);
  }

  std::string add(const std::string& object) {
    offsets_ += big(bytes_.size());
    bytes_ += object;
    return big(count_++);
  }

  std::string members(const json& object) {
    std::string keys;
    std::string values;
    for (const auto& [key, member] : object.items()) {
      keys += value(key);
      values +=
          member.is_array() || member.is_binary() || member.is_number() ? value(member) : reference(member);
    }
    return add(head(0xd0, object.size()) + keys + values);
  }

  std::string reference(const json& object) {
    if (object.is_null()) return add('\x83' + big(0));
    const std::string stored = value(object);
    archived_ += stored;
    return add('\x83' + big(archived_.size() / 4 - 1));
  }

  std::string value(const json& item) {
    if (item.is_object()) return members(item);
    if (item.is_number()) return add('\x13' + big(item.get<std::uint64_t>(), 8));
    if (item.is_string()) return add(head(0x50, item.get<std::string>().size()) + item.get<std::string>());
    if (item.is_binary())
      return add(head(0x40, item.get_binary().size()) +
                 std::string(item.get_binary().begin(), item.get_binary().end()));
    std::string items;
    for (const json& member : item) items += reference(member);
    return add(head(0xa0, item.size()) + items);
  }

  std::string bytes_ = "bplist00";
  std::string offsets_;
  std::uint32_t count_ = 0;
  std::string archived_ = value("$null");
};

class Writer {
 public:
  Writer(fs::path bundle, const BundlePlan& plan) : bundle_(std::move(bundle)), plan_(plan) {}

  void write() {
    for (std::size_t i = 0; i < plan_.schemas.size(); ++i)
      write_table(fmt::format("{}stores/indexed-store-{}/", core_, i), plan_.schemas[i]);
    save(core_ + "uniquing/arrayUniquer/integeruniquer.index", index_);
    save(core_ + "uniquing/arrayUniquer/integeruniquer.data", lists_);
    save("form.template", Archiver().write(form()));
    for (const BundlePlan::Image& image : plan_.images) {
      if (!is_old() && !image.symbols.empty()) write_symbols(image);
    }
  }

 private:
  static constexpr std::size_t block_size = 256;

  bool is_old() const { return plan_.shape == Shape::version_10; }

  void save(const std::string& name, std::string contents) const {
    if (plan_.compressed) {
      uLongf size = compressBound(contents.size());
      std::string packed(size, 0);
      compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(contents.data()), contents.size());
      contents = padded(packed, size);
    }
    fs::create_directories((bundle_ / name).parent_path());
    std::ofstream(bundle_ / name, std::ios::binary) << contents;
  }

  std::uint64_t list(const Words& words) {
    const auto [known, is_new] = numbers_.try_emplace(words, numbers_.size());
    if (!is_new) return known->second;
    index_ += little(lists_.size() % block_size) + little(lists_.size() / block_size);
    lists_ += little(words.size());
    for (const std::uint64_t word : words) lists_ += little(word, 8);
    return known->second;
  }

  std::string row(const BundlePlan::Sample& sample, bool is_profile) {
    const std::uint64_t process = list({pid, 13});
    const std::uint64_t thread = list({sample.tid, process});
    const std::string point = is_old() ? little(sample.time_ns | thread << 50, 8) + little(thread >> 14, 1)
                                       : little(sample.time_ns, 8) + little(thread, 8);
    std::uint64_t stack = none;
    if (!sample.stack.empty()) {
      Words callers(sample.stack.begin() + 1, sample.stack.end());
      for (std::uint64_t& caller : callers) caller -= is_old() ? 1 : 0;
      if (!is_old()) callers.push_back(0);
      const std::uint64_t leaf = sample.stack[0] + (plan_.shape >= Shape::version_16 ? 1 : 0);
      const std::uint64_t high = is_old() ? 0 : process << 32;
      stack = is_profile ? list({list({leaf}) | high, list(callers) | high})
                         : list({list(callers), sample.stack[0], process, 0});
      if (is_profile && plan_.shape == Shape::tagged) stack = list({stack, 0});
    }
    if (!is_profile) return point + little(sample.core) + little(4) + little(none) + little(stack);
    return point + little(process) + little(sample.core) + little(4) + little(1'000'000, 8) + little(stack);
  }

  void write_table(const std::string& folder, const std::string& schema) {
    const bool is_profile = schema != "time-sample";
    std::string columns = R"(<column mnemonic="time" topologyField="XRTraceRelativeTimestampFieldID"/>)";
    std::vector<json> fields;
    const auto add_field = [&](const char* name, int type) {
      fields.push_back(unkeyed({dictionary({{"_name", name}, {"_index", fields.size()}, {"_type", type}})}));
    };
    add_field("topology", is_old() ? 4 : 7);
    for (const char* name :
         is_profile ? std::vector{"process", "core", "thread-state", "weight", "stack"}
                    : std::vector{"core-index", "thread-state", "cp-kernel-callstack", "cp-user-callstack"}) {
      add_field(name, name == std::string("weight") ? 2 : 1);
      columns += fmt::format(R"(<column mnemonic="{}" engineeringType="{}"/>)", name,
                             plan_.shape == Shape::tagged ? "XRTaggedBacktraceTypeID" : "");
    }
    save(folder + "schema.xml", fmt::format(R"(<schema name="{}" topology="{}">{}</schema>)", schema,
                                            is_old() ? "XRT50_C22_TypeID" : "XRT64_CC32_R_TypeID", columns));
    const std::size_t row_size = row({}, is_profile).size();
    const json descriptor = dictionary({{"_fields", array(fields)},
                                        {"_maxEventSize", row_size},
                                        {"_props", dictionary({{"next_event_id", plan_.samples.size()}})}});
    save(folder + "bulkstore_descriptor", Archiver().write({{"root", unkeyed({descriptor})}}));
    std::string rows =
        padded(little(0x12340a0a) + little(3) + little(40) + little(4096) + little(row_size), 4096);
    for (const BundlePlan::Sample& sample : plan_.samples) rows += row(sample, is_profile);
    save(folder + "bulkstore", rows + padded("", 10 * row_size));
  }

  static json signature(const std::vector<BundlePlan::Image>& images) {
    std::string bytes = little(0xff01ff02) + little(1) + little(pid, 12) + little(images.size());
    for (const BundlePlan::Image& image : images) {
      // A tick lasts 125/3 ns.
      const std::uint64_t until =
          image.unloaded_ns != 0 ? first_tick + image.unloaded_ns * 3 / 125 : INT64_MAX;
      bytes += from_hex(image.uuid) + little(0, 16) + little(until, 8) + little(0, 8) + little(2) +
               little(image.path.size() + 1);
      bytes += image.path + '\0' + padded("__PAGEZERO", 24) + little(1ULL << 32, 8) + padded("__TEXT", 16);
      bytes +=
          little(image.load_address - (image.in_shared_cache ? cache_base : 0), 8) + little(text_size, 8);
    }
    return data(bytes + little(0xc0ffee) + little(4) + std::string(16, '\xab') + little(cache_base, 8));
  }

  json old_store() const {
    std::vector<json> fields{9, nullptr, signature(plan_.images), array({}), 0};
    for (const BundlePlan::Image& image : plan_.images) {
      for (const auto& [name, offset, size, line] : image.symbols) {
        std::vector<json> symbol{name.substr(1), "code.c", nullptr, 0, size};
        for (std::uint64_t i = 0; i < size; ++i)
          symbol.insert(symbol.end(), {image.load_address + offset + i, line});
        symbol.insert(symbol.end(), {image.load_address + offset, size, array({})});
        fields.push_back(unkeyed(symbol));
      }
    }
    fields[4] = fields.size() - 5;
    return unkeyed(fields);
  }

  json form() const {
    const std::string run = std::to_string(plan_.run);
    const char* name = "worker  0x1f5";
    const json thread = is_old()
                            ? unkeyed({501, nullptr, nullptr, nullptr, dictionary({{"overrideName", name}})})
                            : json{{"preferredName", name}};
    json facts = {{"threadsByTID", unkeyed({1, 501, thread})},
                  {"processDatas", array({dictionary({{"_pid", pid}, {"_execname", "/bin/app"}})})},
                  {"startTime", 1'000'000'000'000},
                  {"mach_time_info", dictionary({{"device", array({0, 125, 3, first_tick, 1000})}})}};
    if (is_old()) facts["symbolsByPid"] = unkeyed({1, pid, old_store()});
    json top = {
        {"com.apple.xray.run.data", unkeyed({array({plan_.run}), dictionary({{run, dictionary(facts)}})})}};
    if (is_old()) return top;

    std::vector<BundlePlan::Image> own;
    std::vector<json> keys;
    json cached = json::object();
    for (const BundlePlan::Image& image : plan_.images) {
      if (image.in_shared_cache) {
        cached[keys.emplace_back(image.load_address).dump()] = signature({image});
      } else {
        own.push_back(image);
      }
    }
    const json store = {{"com.apple.xray.symbolstore.signature", signature(own)},
                        {"dsc_load_addresses", array(keys)}};
    top["com.apple.xray.symbolstoremanager.symbolstores"] =
        dictionary({{run, dictionary({{"device.77", store}})}});
    top["com.apple.xray.symbolstore.sharedcache.signatures"] =
        dictionary({{"ABABABAB-ABAB-ABAB-ABAB-ABABABABABAB", dictionary(cached)}});
    return top;
  }

  void write_symbols(const BundlePlan::Image& image) const {
    std::string strings("MACH_HEADER\0code.c\0", 19);
    std::string symbols;
    std::string lines;
    for (const auto& [name, offset, size, line] : image.symbols) {
      symbols += little(offset) + little(size) + little(0, 8) + little(strings.size()) + little(none);
      lines += little(offset) + little(size) + little(12) + little(line) + little(0);
      strings += name + '\0';
    }
    const std::string body = little(0, 8) + little(text_size, 8) + padded("__TEXT", 16) + padded("", 24) +
                             symbols + lines + strings;
    const std::string counts = little(7) + little(0x60 + body.size()) + little(1) + little(1) +
                               little(image.symbols.size(), 8) + little(image.symbols.size());
    std::string name = fmt::format("{:02X}", fmt::join(uuid_of(image), ""));
    for (const std::size_t dash : {20, 16, 12, 8}) name.insert(dash, "-");
    save("symbols/stores/" + name + ".symbolsarchive",
         padded(padded(counts, 0x34) + from_hex(image.uuid), 0x54) + little(strings.size(), 12) + body);
  }

  static std::vector<unsigned char> uuid_of(const BundlePlan::Image& image) {
    const std::string bytes = from_hex(image.uuid);
    return {bytes.begin(), bytes.end()};
  }

  fs::path bundle_;
  const BundlePlan& plan_;
  std::string core_ = fmt::format("corespace/run{}/core/", plan_.run);
  std::map<Words, std::uint64_t> numbers_;
  std::string index_ = padded(padded(little(0x01234567), 28) + little(block_size), 40);
  std::string lists_ = padded(little(0x01234567), 32);
};

}  // namespace

std::string write_bundle(const fs::path& bundle, const BundlePlan& plan) {
  Writer(bundle, plan).write();
  return ' ' + word(bundle) + ' ';
}

}  // namespace tracedec::test
