#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

namespace tracedec::apple {

/// An element of an export, reduced to a number or to an index into `Values`.
struct Cell {
  enum class Kind : std::uint8_t {
    undefined,  ///< It refers to an id that the document has not defined, or a part of it does.
    reference,  ///< To the id that is its value; only while its row is read.
    missing,    ///< A sentinel.
    other,
    number,
    event_count,
    address,
    text,
    process,  ///< Its pid.
    thread,
    binary,
    source,  ///< The line in the upper half, and the path's text in the lower.
    frame,
    location,
    addresses,  ///< A list of frames.
    stack,      ///< Likewise.
    counts,     ///< Where in `Values::counts` their number is; they follow it.
  };

  std::uint64_t value = 0;
  Kind kind = Kind::missing;

  bool is(Kind wanted) const { return kind == wanted; }
  std::uint32_t index() const { return static_cast<std::uint32_t>(value); }
};

/// Gives each distinct item an index. 0 stands for none, and is the item with nothing set.
template <typename Item>
class Distinct {
 public:
  Distinct() { add({}); }

  std::uint32_t add(const Item& item) {
    const auto [entry, is_new] = indices_.try_emplace(item, items_.size());
    if (is_new) items_.push_back(item);
    return entry->second;
  }

  const Item& operator[](std::uint32_t index) const { return items_[index]; }
  const std::vector<Item>& all() const { return items_; }

 private:
  struct Hash {
    static_assert(std::has_unique_object_representations_v<Item>);
    std::size_t operator()(const Item& item) const {
      return std::hash<std::string_view>()({reinterpret_cast<const char*>(&item), sizeof item});
    }
  };

  std::vector<Item> items_;
  std::unordered_map<Item, std::uint32_t, Hash> indices_;
};

/// Likewise; 0 is the empty text. The views last.
class Texts {
 public:
  Texts() { add(""); }

  std::uint32_t add(std::string_view text) {
    if (const auto known = indices_.find(text); known != indices_.end()) return known->second;
    const auto index = static_cast<std::uint32_t>(texts_.size());
    return indices_[texts_.emplace_back(text)] = index;
  }

  std::string_view operator[](std::uint32_t index) const { return texts_[index]; }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, std::uint32_t> indices_;
};

/// What the cells of an export refer to. Fields of 32 bits that are no numbers are indices.
struct Values {
  struct Thread {
    std::uint64_t tid = 0;
    std::int32_t pid = -1;
    std::uint32_t name = 0;

    bool operator==(const Thread&) const = default;
  };
  struct Binary {
    std::uint64_t load_address = 0;
    std::uint32_t path = 0;
    std::uint32_t uuid = 0;
    std::uint32_t architecture = 0;
    std::uint32_t has_load_address = 0;

    bool operator==(const Binary&) const = default;
  };
  struct Frame {
    std::uint64_t address = 0;
    std::uint32_t name = 0;  ///< None if the export has only the address in words.
    std::uint32_t binary = 0;
    std::uint32_t file = 0;
    std::uint32_t line = 0;

    bool operator==(const Frame&) const = default;
  };
  /// The function of an interval.
  struct Location {
    std::uint64_t offset = 0;
    std::uint32_t uuid = 0;
    std::uint32_t label = 0;  ///< Its name, two spaces, and its image's.

    bool operator==(const Location&) const = default;
  };
  /// Each has its own way to bias addresses. A fragment is only a part of other lists.
  enum class Shape : std::uint8_t { frames, addresses, raw, fragment };

  Texts texts{};
  Distinct<Thread> threads{};
  Distinct<Binary> binaries{};
  Distinct<Frame> frames{};
  Distinct<Location> locations{};
  /// A list of frames is its length, its shape and then its frames, innermost first. The one at 0 is empty.
  std::deque<std::uint32_t> lists{0, 0};
  std::deque<std::uint64_t> counts{0};

  std::uint32_t length_of(std::uint64_t list) const { return lists[list]; }
  Shape shape_of(std::uint64_t list) const { return static_cast<Shape>(lists[list + 1]); }
  auto frames_of(std::uint64_t list) const { return lists.begin() + static_cast<std::ptrdiff_t>(list + 2); }
};

/// Whether a name is only an address in words.
inline bool is_address(std::string_view name) {
  return name.starts_with("0x") &&
         name.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string_view::npos;
}

}  // namespace tracedec::apple
