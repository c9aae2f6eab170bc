#pragma once

#include <cstring>
#include <functional>
#include <string_view>
#include <vector>

namespace tracedec {

/// Takes output. Returns false if it failed or wants no more.
using Sink = std::function<bool(std::string_view)>;

/// Collects small writes into large ones.
class Output {
 public:
  explicit Output(Sink sink) : sink_(std::move(sink)), buffer_(128 * 1024) {}

  void write(std::string_view text) {
    if (text.size() > buffer_.size() - used_) [[unlikely]] {
      flush();
      if (text.size() > buffer_.size()) buffer_.resize(text.size());
    }
    std::memcpy(buffer_.data() + used_, text.data(), text.size());
    used_ += text.size();
  }

  void flush() {
    open_ = open_ && sink_({buffer_.data(), used_});
    used_ = 0;
  }

  /// False once the sink has refused.
  bool is_open() const { return open_; }

 private:
  Sink sink_;
  std::vector<char> buffer_;
  std::size_t used_ = 0;
  bool open_ = true;
};

}  // namespace tracedec
