#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/files.h"

namespace tracedec::apple {

/// What NSKeyedArchiver wrote: a binary property list of objects that refer to each other by number.
class KeyedArchive {
 public:
  /// Whatever is absent or of another type is empty or zero. It lasts as long as its archive.
  class Object {
   public:
    Object() = default;

    explicit operator bool() const { return node_ != nullptr; }

    /// A field, or an entry of a dictionary.
    Object operator[](const std::string& key) const;

    /// Of an array.
    std::vector<Object> items() const;
    /// Of a dictionary, with each key as `text` gives it.
    std::vector<std::pair<std::string, Object>> entries() const;
    /// The fields that were stored without a key, in order.
    std::vector<Object> unkeyed() const;

    std::uint64_t number() const;
    double real() const;
    /// A number is given in decimal, and a UUID in lower-case hex.
    std::string text() const;
    Bytes data() const;

   private:
    friend KeyedArchive;

    /// Follows a reference.
    Object(const KeyedArchive* archive, void* node);

    Object field(const char* key) const;

    const KeyedArchive* archive_ = nullptr;
    void* node_ = nullptr;
  };

  /// An error does not name the file.
  static Result<std::unique_ptr<KeyedArchive>> parse(Bytes bytes);

  explicit KeyedArchive(void* root);
  KeyedArchive(const KeyedArchive&) = delete;
  KeyedArchive& operator=(const KeyedArchive&) = delete;
  ~KeyedArchive();

  Object top() const { return Object(this, root_).field("$top"); }

 private:
  void* root_;
  std::vector<void*> objects_;
};

}  // namespace tracedec::apple
