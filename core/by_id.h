#pragma once

#include <cstddef>
#include <vector>

namespace tracedec {

/// What is known of each block, scope or thread, in an array that grows to fit the ids.
template <typename T>
class ById {
 public:
  /// Invalidates other references.
  T& operator[](std::size_t id) {
    if (id >= size_) [[unlikely]]
      grow(id);
    return items_[id];
  }

  std::size_t size() const { return size_; }
  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }

 private:
  [[gnu::noinline]] void grow(std::size_t id) {
    size_ = id + 1 + id / 2;
    items_.resize(size_);
  }

  std::vector<T> items_;
  std::size_t size_ = 0;
};

}  // namespace tracedec
