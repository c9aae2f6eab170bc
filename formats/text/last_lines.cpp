#include "formats/text/last_lines.h"

#include <algorithm>

namespace tracedec {
namespace {

std::string_view without_first_line(std::string_view text) {
  do {
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  } while (text.starts_with('\t') || text.starts_with('\n'));
  return text;
}

}  // namespace

void LastLines::add(std::string_view text) {
  if (text.empty()) return;
  Chunk chunk{chunks_seen_++, owner_.time_ns, std::string(text)};
  if (owner_.is_gap) {
    gaps_.push_back(std::move(chunk));
    return;
  }
  for (; !text.empty(); text = without_first_line(text)) ++chunk.lines;
  Thread& thread = threads_[owner_.thread];
  thread.tid = owner_.tid;
  thread.lines += chunk.lines;
  thread.chunks.push_back(std::move(chunk));
  while (thread.chunks.size() > 1 && thread.lines - thread.chunks.front().lines >= count_) {
    thread.lines -= thread.chunks.front().lines;
    thread.chunks.pop_front();
  }
}

bool LastLines::has_all(std::set<std::int32_t> tids, std::optional<std::uint64_t> from_ns) {
  output_.flush();
  for (const auto& [index, thread] : threads_) {
    if (thread.lines < count_ || thread.chunks.front().time_ns < from_ns) return false;
    if (thread.tid) tids.erase(*thread.tid);
  }
  return tids.empty() && !threads_.empty();
}

void LastLines::write_to(const Sink& sink) {
  output_.flush();
  std::map<std::uint64_t, std::string_view> ordered;
  for (const Chunk& gap : gaps_) ordered[gap.number] = gap.text;
  for (const auto& [index, thread] : threads_) {
    for (const Chunk& chunk : thread.chunks) ordered[chunk.number] = chunk.text;
    std::string_view& first = ordered[thread.chunks.front().number];
    for (std::uint64_t lines = thread.lines; lines > count_; --lines) first = without_first_line(first);
  }
  Output output(sink);
  for (const auto& [number, text] : ordered) output.write(text);
  output.flush();
}

}  // namespace tracedec
