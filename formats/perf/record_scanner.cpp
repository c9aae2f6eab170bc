#include "formats/perf/record_scanner.h"

#include <algorithm>
#include <utility>

#include "formats/perf/cursor.h"

namespace tracedec::perf {
namespace {

constexpr std::size_t least_read_ahead = 1024;
constexpr std::size_t buffer_size = 128 * 1024;
constexpr std::size_t auxtrace_body_size = 40;

bool is_text(std::uint8_t byte) {
  constexpr std::uint8_t escape = 0x1b;
  return byte >= ' ' || byte == '\n' || byte == '\r' || byte == '\t' || byte == escape;
}

}  // namespace

RecordScanner::RecordScanner(const File& file, const FileHeader& header)
    : file_(file),
      pipe_(header.pipe),
      declared_end_(header.data_end),
      end_(std::min(file.size(), header.data_end.value_or(file.size()))),
      position_(header.data_begin),
      buffer_(buffer_size) {}

std::optional<Record> RecordScanner::next() {
  if (truncation_) return std::nullopt;
  if (unpacker_) {
    if (auto record = unpacker_->next()) return record;
    if (unpacker_->fault()) {
      stop(unpacker_->offset(), *unpacker_->fault());
      return std::nullopt;
    }
  }

  auto record = next_in_file();
  if (!record) {
    if (!truncation_ && unpacker_ && unpacker_->inside_record()) {
      stop(unpacker_->offset(), "the compressed data ends inside a record");
    }
  } else if (record->header.type() == RecordType::compressed ||
             record->header.type() == RecordType::compressed2) {
    if (!unpacker_) unpacker_.emplace();
    unpacker_->feed(*record);
  }
  return record;
}

std::optional<Record> RecordScanner::next_in_file() {
  if (position_ >= end_) {
    if (declared_end_.value_or(position_) > end_) stop(end_, "the file ends before its last record");
    return std::nullopt;
  }

  const Bytes head = peek(RecordHeader::length);
  const bool whole_header = head.size() == RecordHeader::length;
  const RecordHeader header = RecordHeader::parse(head);
  if (!header.plausible()) {
    if (pipe_ && only_text_remains()) {
      stray_text_ = end_ - position_;
      position_ = end_;
    } else {
      stop(position_, whole_header ? "a record header is damaged" : "the file ends inside a record");
    }
    return std::nullopt;
  }

  const Bytes bytes = peek(header.size);
  if (bytes.size() < header.size) {
    stop(position_, declared_end_ == end_ ? "a record header is damaged" : "the file ends inside a record");
    return std::nullopt;
  }
  Record record{.header = header, .body = bytes.subspan(RecordHeader::length), .offset = position_};
  position_ += header.size;
  if (!skip_payload(record)) {
    stop(record.offset, "the size of a record's payload is damaged");
    return std::nullopt;
  }
  return record;
}

bool RecordScanner::skip_payload(Record& record) {
  Cursor fields(record.body);
  std::uint64_t size = 0;
  if (record.header.type() == RecordType::auxtrace) {
    if (record.body.size() < auxtrace_body_size) return false;
    size = fields.u64();
  } else if (record.header.type() == RecordType::header_tracing_data) {
    size = fields.u32();
  }
  if (!fields.ok() || (declared_end_ && size > *declared_end_ - position_)) return false;

  record.payload_present = std::min(size, end_ - position_);
  position_ += record.payload_present;
  if (record.payload_present < size) stop(end_, "the file ends inside a record's payload");
  return true;
}

bool RecordScanner::only_text_remains() {
  const Bytes rest = peek(buffer_size);
  // The first byte of a record header can pass for text; the second is zero.
  return rest.size() > 1 && rest.size() == end_ - position_ && std::ranges::all_of(rest, is_text);
}

Bytes RecordScanner::peek(std::size_t count) {
  const std::uint64_t buffer_end = buffer_offset_ + buffered_;
  if (position_ + count > buffer_end) {
    // Reads start small after each payload, since the next payload is usually near.
    const bool jumped = position_ > buffer_end;
    read_ahead_ = std::clamp(jumped ? 0 : read_ahead_ * 2, least_read_ahead, buffer_size);
    const std::size_t wanted = std::min<std::uint64_t>(std::max(count, read_ahead_), end_ - position_);
    buffer_offset_ = position_;
    buffered_ = file_.read(position_, std::span(buffer_).first(wanted));
  }
  const Bytes ahead = Bytes(buffer_).first(buffered_).subspan(position_ - buffer_offset_);
  return ahead.first(std::min(count, ahead.size()));
}

void RecordScanner::stop(std::uint64_t offset, std::string why) {
  truncation_ = {.cause = GapCause::file_truncated, .input_offset = offset, .detail = std::move(why)};
}

}  // namespace tracedec::perf
