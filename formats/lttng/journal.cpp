#include "formats/lttng/journal.h"

#include <algorithm>
#include <queue>

namespace tracedec::lttng {
namespace {

class Cursor {
 public:
  Cursor(const File& file, const Journal::Stream& stream)
      : file_(&file), unread_(stream.first), end_(stream.end) {}

  /// Null at the end.
  const Journal::Record* peek() {
    if (position_ == buffer_.size()) fill();
    return buffer_.empty() ? nullptr : &buffer_[position_];
  }
  void advance() { ++position_; }

 private:
  /// Per-PID buffers make thousands of streams, of which few are under way at a time.
  void fill() {
    constexpr std::size_t size = sizeof(Journal::Record);
    buffer_.resize(std::min<std::uint64_t>(end_ - unread_, buffer_.empty() ? 1 : 1024));
    const std::span bytes(reinterpret_cast<std::uint8_t*>(buffer_.data()), buffer_.size() * size);
    buffer_.resize(file_->read(unread_ * size, bytes) / size);
    if (buffer_.empty()) buffer_.shrink_to_fit();
    unread_ += buffer_.size();
    position_ = 0;
  }

  const File* file_;
  std::uint64_t unread_;
  std::uint64_t end_;
  std::vector<Journal::Record> buffer_;
  std::size_t position_ = 0;
};

}  // namespace

void Journal::for_each(const std::function<bool(std::size_t, const Record&)>& take) const {
  using Turn = std::pair<std::uint64_t, std::size_t>;  // A time and a stream.
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> waiting;
  std::vector<Cursor> cursors;
  for (const Stream& stream : streams) {
    const Record* first = cursors.emplace_back(*records, stream).peek();
    if (first != nullptr) waiting.emplace(first->time_ns, cursors.size() - 1);
  }
  while (!waiting.empty()) {
    const std::size_t stream = waiting.top().second;
    waiting.pop();
    for (Cursor& cursor = cursors[stream]; const Record* record = cursor.peek(); cursor.advance()) {
      if (!waiting.empty() && waiting.top() < Turn(record->time_ns, stream)) {
        waiting.emplace(record->time_ns, stream);
        break;
      }
      if (!take(stream, *record)) return;
    }
  }
}

}  // namespace tracedec::lttng
