#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "tracedec/extensions.h"

namespace tracedec {

/// Whose lines some output holds.
struct LineOwner {
  std::uint32_t thread = 0;
  std::optional<std::int32_t> tid{};
  std::optional<std::uint64_t> time_ns{};
  bool is_gap = false;
};

/// Collects small writes into large ones.
class Output {
 public:
  /// With `on_owner`, each write to the sink has whole lines of the owner that was named last.
  explicit Output(Sink sink, std::function<void(const LineOwner&)> on_owner = {})
      : sink_(std::move(sink)), on_owner_(std::move(on_owner)), buffer_(128 * 1024) {}

  void write(std::string_view text) {
    if (text.size() > buffer_.size() - used_) [[unlikely]]
      make_room(text.size());
    text.copy(buffer_.data() + used_, text.size());
    used_ += text.size();
  }

  void set_owner(const LineOwner& owner) {
    if (!on_owner_) return;
    flush();
    on_owner_(owner);
  }

  void flush() {
    open_ = open_ && sink_({buffer_.data(), used_});
    used_ = 0;
  }

  /// False once the sink has refused.
  bool is_open() const { return open_; }

 private:
  void make_room(std::size_t size) {
    if (!on_owner_) flush();
    if (used_ + size > buffer_.size()) buffer_.resize(2 * (used_ + size));
  }

  Sink sink_;
  std::function<void(const LineOwner&)> on_owner_;
  std::vector<char> buffer_;
  std::size_t used_ = 0;
  bool open_ = true;
};

}  // namespace tracedec
