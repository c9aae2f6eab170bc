#include "formats/apple/keyed_archive.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include <fmt/format.h>
#include <plist/plist.h>

#include "core/late_library.h"

namespace tracedec::apple {
namespace {

/// Loaded on first use, so that it does not slow every start.
struct Library : LateLibrary {
  Library() : LateLibrary(PLIST_SONAME) {}

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name that is declared
#define TRACEDEC_PLIST(name) decltype(&plist_##name) name = find<decltype(plist_##name)>("plist_" #name)
  TRACEDEC_PLIST(from_bin);
  TRACEDEC_PLIST(free);
  TRACEDEC_PLIST(get_node_type);
  TRACEDEC_PLIST(array_new_iter);
  TRACEDEC_PLIST(array_next_item);
  TRACEDEC_PLIST(dict_new_iter);
  TRACEDEC_PLIST(dict_next_item);
  TRACEDEC_PLIST(dict_get_item);
  TRACEDEC_PLIST(get_uid_val);
  TRACEDEC_PLIST(get_uint_val);
  TRACEDEC_PLIST(get_real_val);
  TRACEDEC_PLIST(get_string_ptr);
  TRACEDEC_PLIST(get_data_ptr);
#undef TRACEDEC_PLIST
};

const Library& plist() {
  static const Library library;
  return library;
}

bool is_a(plist_type type, plist_t node) { return node != nullptr && plist().get_node_type(node) == type; }

std::vector<plist_t> nodes_in(plist_t array) {
  std::vector<plist_t> nodes;
  if (!is_a(PLIST_ARRAY, array)) return nodes;
  plist_array_iter position = nullptr;
  plist().array_new_iter(array, &position);
  for (plist_t node = nullptr; plist().array_next_item(array, position, &node), node != nullptr;)
    nodes.push_back(node);
  std::free(position);
  return nodes;
}

}  // namespace

using Object = KeyedArchive::Object;

Object::Object(const KeyedArchive* archive, void* node) : archive_(archive), node_(node) {
  if (archive == nullptr || !is_a(PLIST_UID, node)) return;
  std::uint64_t index = 0;
  plist().get_uid_val(node, &index);
  // The first stands for none.
  node_ = index > 0 && index < archive->objects_.size() ? archive->objects_[index] : nullptr;
}

Object Object::field(const char* key) const {
  return is_a(PLIST_DICT, node_) ? Object(archive_, plist().dict_get_item(node_, key)) : Object();
}

Object Object::operator[](const std::string& key) const {
  if (!field("NS.keys")) return field(key.c_str());
  for (const auto& [name, value] : entries()) {
    if (name == key) return value;
  }
  return {};
}

std::vector<Object> Object::items() const {
  std::vector<Object> items;
  for (plist_t node : nodes_in(is_a(PLIST_ARRAY, node_) ? node_ : field("NS.objects").node_))
    items.push_back({archive_, node});
  return items;
}

std::vector<std::pair<std::string, Object>> Object::entries() const {
  const std::vector<Object> keys = field("NS.keys").items();
  const std::vector<Object> values = items();
  std::vector<std::pair<std::string, Object>> entries;
  for (std::size_t i = 0; i < std::min(keys.size(), values.size()); ++i)
    entries.emplace_back(keys[i].text(), values[i]);
  return entries;
}

std::vector<Object> Object::unkeyed() const {
  if (!is_a(PLIST_DICT, node_)) return {};
  std::vector<std::pair<std::size_t, Object>> numbered;
  plist_dict_iter position = nullptr;
  plist().dict_new_iter(node_, &position);
  while (true) {
    char* key = nullptr;
    plist_t node = nullptr;
    plist().dict_next_item(node_, position, &key, &node);
    if (key == nullptr) break;
    const std::string_view name = key;
    std::size_t index = 0;
    if (name.starts_with('$') && std::from_chars(key + 1, key + name.size(), index).ec == std::errc())
      numbered.emplace_back(index, Object(archive_, node));
    std::free(key);
  }
  std::free(position);
  std::vector<Object> fields(numbered.size());
  for (const auto& [index, object] : numbered) {
    if (index < fields.size()) fields[index] = object;
  }
  return fields;
}

std::uint64_t Object::number() const {
  std::uint64_t value = 0;
  if (is_a(PLIST_UINT, node_)) plist().get_uint_val(node_, &value);
  return value;
}

double Object::real() const {
  auto value = static_cast<double>(number());
  if (is_a(PLIST_REAL, node_)) plist().get_real_val(node_, &value);
  return value;
}

std::string Object::text() const {
  if (is_a(PLIST_UINT, node_)) return std::to_string(number());
  if (const Object uuid = field("NS.uuidbytes")) return fmt::format("{:02x}", fmt::join(uuid.data(), ""));
  plist_t node = is_a(PLIST_STRING, node_) ? node_ : field("NS.string").node_;
  const char* text = is_a(PLIST_STRING, node) ? plist().get_string_ptr(node, nullptr) : nullptr;
  return text != nullptr ? text : "";
}

Bytes Object::data() const {
  plist_t node = is_a(PLIST_DATA, node_) ? node_ : field("NS.data").node_;
  if (!is_a(PLIST_DATA, node)) return {};
  std::uint64_t size = 0;
  const char* start = plist().get_data_ptr(node, &size);
  return {reinterpret_cast<const std::uint8_t*>(start), size};
}

Result<std::unique_ptr<KeyedArchive>> KeyedArchive::parse(Bytes bytes) {
  if (!plist().is_whole()) return Error{"cannot be read without " PLIST_SONAME ", so install that"};
  plist_t root = nullptr;
  if (!bytes.empty() && bytes.size() <= UINT32_MAX)
    plist().from_bin(reinterpret_cast<const char*>(bytes.data()), static_cast<std::uint32_t>(bytes.size()),
                     &root);
  if (root == nullptr) return Error{"is missing or damaged"};
  return std::make_unique<KeyedArchive>(root);
}

KeyedArchive::KeyedArchive(void* root) : root_(root) {
  objects_ = nodes_in(Object(this, root).field("$objects").node_);
}

KeyedArchive::~KeyedArchive() { plist().free(root_); }

}  // namespace tracedec::apple
