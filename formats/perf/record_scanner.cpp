#include "formats/perf/record_scanner.h"

#include <algorithm>

#include <fmt/core.h>

#include "formats/cursor.h"
#include "formats/perf/credible.h"

namespace tracedec::perf {
namespace {

constexpr std::size_t least_read_ahead = 1024;
constexpr std::size_t buffer_size = 256 * 1024;
constexpr std::size_t look_past = 64;  // A record's end.

bool is_text(std::uint8_t byte) {
  constexpr std::uint8_t escape = 0x1b;
  return byte >= ' ' || byte == '\n' || byte == '\r' || byte == '\t' || byte == escape;
}

}  // namespace

RecordScanner::RecordScanner(const File& file, const FileHeader& header, const Events& events)
    : file_(file),
      events_(events),
      pipe_(header.pipe),
      declared_end_(header.data_end),
      end_(std::min(file.size(), header.data_end.value_or(file.size()))),
      position_(header.data_begin),
      buffer_(buffer_size) {}

std::optional<Record> RecordScanner::next() {
  if (unpacker_) {
    if (auto record = next_packed()) return record;
  }
  auto record = next_in_file();
  if (!record) {
    end_walk();
  } else if (record->header.type() == RecordType::compressed ||
             record->header.type() == RecordType::compressed2) {
    unpack(*record);
  }
  return record;
}

std::optional<Record> RecordScanner::next_packed() {
  auto record = unpacker_->next();
  if (record || !unpacker_->fault()) return record;
  const TraceLoss fault = *unpacker_->fault();
  note_damage(fault.input_offset, fault.input_offset, fault.detail, fault.cause);
  has_told_of_stream_ = true;
  return std::nullopt;
}

void RecordScanner::unpack(const Record& compressed) {
  if (has_lost_stream_ && !Unpacker::starts_stream(compressed)) {
    if (!std::exchange(has_told_of_stream_, true))
      note_damage(compressed.offset, compressed.offset,
                  "the compressed records after damage cannot be unpacked");
    return;
  }
  has_lost_stream_ = has_told_of_stream_ = false;
  if (!unpacker_) unpacker_.emplace(file_.size());
  unpacker_->feed(compressed);
}

std::optional<Record> RecordScanner::next_in_file() {
  while (position_ < end_) {
    if (auto record = frame_record()) return record;
    step_over_damage();
  }
  return std::nullopt;
}

/// Moves past the record, if there is a sound one.
std::optional<Record> RecordScanner::frame_record() {
  const RecordHeader header = RecordHeader::parse(peek(position_, RecordHeader::length));
  if (!header.plausible()) return std::nullopt;
  const Bytes bytes = peek(position_, header.size + look_past);
  if (bytes.size() < header.size) return std::nullopt;
  Record record{
      .header = header, .body = bytes.first(header.size).subspan(RecordHeader::length), .offset = position_};
  const auto payload = payload_size(record);
  if (!payload) return std::nullopt;
  Bytes following = bytes.subspan(header.size);
  if (header.type() == RecordType::auxtrace && !is_sound_auxtrace(record.body, following))
    return std::nullopt;
  following = following.first(std::min(following.size(), RecordHeader::length));
  const bool damage_follows = *payload == 0 && following.size() == RecordHeader::length &&
                              !RecordHeader::parse(following).plausible() &&
                              !(pipe_ && std::ranges::all_of(following, is_text));
  if (damage_follows && may_be_damaged(record, events_)) return std::nullopt;

  position_ += header.size;
  record.payload_present = std::min(*payload, end_ - position_);
  position_ += record.payload_present;
  if (record.payload_present < *payload) stop(end_, "the file ends inside a record's payload");
  return record;
}

/// Of the bytes that follow a record and belong to it. None if that cannot be true.
std::optional<std::uint64_t> RecordScanner::payload_size(const Record& record) const {
  Cursor fields(record.body);
  std::uint64_t size = 0;
  if (record.header.type() == RecordType::auxtrace) {
    size = fields.u64();
  } else if (record.header.type() == RecordType::header_tracing_data) {
    size = fields.u32();
  }
  const std::uint64_t start = record.offset + record.header.size;
  if (!fields.ok() || (declared_end_ && size > *declared_end_ - start)) return std::nullopt;
  return size;
}

void RecordScanner::step_over_damage() {
  const std::uint64_t begin = position_;
  if (pipe_ && only_text_from(begin)) {
    stray_text_ = end_ - begin;
    position_ = end_;
    return;
  }
  const RecordHeader header = RecordHeader::parse(peek(begin, RecordHeader::length));
  do {
    position_ = next_candidate(position_ + 1);
  } while (position_ < end_ && !records_start_at(position_));
  position_ = std::min(position_, end_);
  if (position_ < end_ || declared_end_ == end_) {
    note_damage(begin, position_, fmt::format("{} bytes are no records", position_ - begin));
  } else if (begin + std::max<std::size_t>(header.plausible() ? header.size : 0, RecordHeader::length) >
             end_) {
    stop(begin, "the file ends inside a record");
  } else {
    stop(begin, fmt::format("the last {} bytes are no records", end_ - begin));
  }
}

/// No record starts with a zero, so zeroed stretches are passed quickly.
std::uint64_t RecordScanner::next_candidate(std::uint64_t position) {
  for (;;) {
    const Bytes bytes = peek(position, least_read_ahead);
    const auto found = std::ranges::find_if(bytes, [](std::uint8_t byte) { return byte != 0; });
    position += found - bytes.begin();
    if (found != bytes.end() || bytes.empty()) return position;
  }
}

bool RecordScanner::records_start_at(std::uint64_t position) {
  constexpr int row_beyond_chance = 3;
  const std::uint64_t first = position;
  for (int count = 0; count < row_beyond_chance && position < end_; ++count) {
    // Asked for from the first, so that the buffer still holds the next candidate.
    const auto bytes_here = [&](std::size_t size) {
      const Bytes all = peek(first, position - first + size);
      return all.subspan(std::min<std::size_t>(all.size(), position - first));
    };
    const RecordHeader header = RecordHeader::parse(bytes_here(RecordHeader::length));
    if (!header.plausible() || !record_name(header.number)) return false;
    const Bytes bytes = bytes_here(header.size);
    if (bytes.size() < header.size) return false;
    const Credit credit = credit_of(header, bytes.subspan(RecordHeader::length), events_);
    if (credit != Credit::some) return credit == Credit::certain;
    position += header.size;
  }
  return true;
}

void RecordScanner::end_walk() {
  if (has_shrunk_) {
    stop(end_, "the file shrank while it was read");
  } else if (truncation_) {
    return;
  } else if (declared_end_.value_or(end_) > end_) {
    stop(end_, "the file ends before its last record");
  } else if (!declared_end_ && !pipe_) {
    stop(end_, "perf did not finish the file");
  } else if (unpacker_ && unpacker_->inside_record()) {
    stop(unpacker_->offset(), "the compressed data ends inside a record");
  }
}

bool RecordScanner::only_text_from(std::uint64_t position) {
  const Bytes rest = peek(position, buffer_size);
  // The first byte of a record header can pass for text; the second is zero.
  return rest.size() > 1 && rest.size() == end_ - position && std::ranges::all_of(rest, is_text);
}

Bytes RecordScanner::peek(std::uint64_t position, std::size_t count) {
  if (position >= end_) return {};
  count = std::min<std::uint64_t>(count, end_ - position);
  const std::uint64_t buffer_end = buffer_offset_ + buffered_;
  if (position + count > buffer_end) {
    // Reads start small after each payload, since the next payload is usually near.
    const bool jumped = position > buffer_end;
    read_ahead_ = std::clamp(jumped ? 0 : read_ahead_ * 2, least_read_ahead, buffer_size);
    const std::size_t wanted = std::min<std::uint64_t>(std::max(count, read_ahead_), end_ - position);
    buffer_offset_ = position;
    buffered_ = file_.read(position, std::span(buffer_).first(wanted));
    if (buffered_ < wanted) {
      end_ = position + buffered_;
      has_shrunk_ = true;
    }
  }
  const Bytes ahead = Bytes(buffer_).first(buffered_).subspan(position - buffer_offset_);
  return ahead.first(std::min(count, ahead.size()));
}

void RecordScanner::stop(std::uint64_t offset, std::string why) {
  truncation_ = {.cause = GapCause::file_truncated, .input_offset = offset, .detail = std::move(why)};
}

void RecordScanner::note_damage(std::uint64_t begin, std::uint64_t end, std::string why, GapCause cause) {
  damage_.push_back({{.cause = cause, .input_offset = begin, .detail = std::move(why)}, end});
  unpacker_.reset();
  has_lost_stream_ = true;
}

}  // namespace tracedec::perf
