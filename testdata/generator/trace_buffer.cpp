#include "generator/trace_buffer.h"

namespace tracedec::generator {

void TraceBuffer::announce(const Origin& origin, bool truncated) {
  put(unread_, encoder_.take());
  announce_first(unread_.size(), origin, truncated);
}

void TraceBuffer::drain(const Origin& origin) {
  put(unread_, encoder_.take());
  drain_first(unread_.size(), origin);
}

void TraceBuffer::drain_unaligned(const Origin& origin) {
  put(unread_, encoder_.take());
  // Any other size would be padded, in the middle of the packet.
  if (!unread_.empty()) drain_first((unread_.size() - 1) / 8 * 8, origin);
}

void TraceBuffer::announce_first(std::size_t size, const Origin& origin, bool truncated) {
  if (size <= announced_ && !truncated) return;
  file_->aux(origin, size - announced_, truncated);
  announced_ = size;
  ++aux_records_;
}

void TraceBuffer::drain_first(std::size_t size, const Origin& origin) {
  if (size == 0) return;
  announce_first(size, origin, false);
  file_->auxtrace(origin, ByteView(unread_).first(size));
  unread_.erase(unread_.begin(), unread_.begin() + static_cast<std::ptrdiff_t>(size));
  announced_ -= size;
  drained_bytes_ += size;
}

}  // namespace tracedec::generator
