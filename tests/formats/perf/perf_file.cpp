#include "perf_file.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <doctest/doctest.h>
#include <zstd.h>

#include "formats/perf/reader.h"

namespace tracedec::test {
namespace {

std::string padded(std::string_view bytes) {
  std::string result(bytes);
  result.resize((result.size() + 7) / 8 * 8);
  return result;
}

/// Like perf, flushes the stream and never ends its frame.
std::string zstd_stream(std::string_view plain) {
  std::string packed(ZSTD_compressBound(plain.size()) + 64, '\0');
  ZSTD_inBuffer in{plain.data(), plain.size(), 0};
  ZSTD_outBuffer out{packed.data(), packed.size(), 0};
  ZSTD_CCtx* context = ZSTD_createCCtx();
  const std::size_t unflushed = ZSTD_compressStream2(context, &out, &in, ZSTD_e_flush);
  ZSTD_freeCCtx(context);
  REQUIRE(unflushed == 0);
  packed.resize(out.pos);
  return packed;
}

}  // namespace

Fields& Fields::u32(std::int64_t value) { return raw({reinterpret_cast<const char*>(&value), 4}); }
Fields& Fields::u64(std::uint64_t value) { return raw({reinterpret_cast<const char*>(&value), 8}); }

Fields& Fields::words(const std::vector<std::uint64_t>& values) {
  for (const std::uint64_t value : values) u64(value);
  return *this;
}

Fields& Fields::raw(std::string_view more) {
  bytes += more;
  return *this;
}

Fields& Fields::text(std::string_view text) { return raw(padded(std::string(text) + '\0')); }

Fields& Fields::counted_text(std::string_view text) {
  const std::string field = Fields().text(text).bytes;
  return u32(std::ssize(field)).raw(field);
}

std::string record(std::uint32_t type, const Fields& body, std::uint16_t misc) {
  return Fields().u32(type).u32(misc | (std::ssize(body.bytes) + 8) << 16).raw(body.bytes).bytes;
}

Event event(std::uint64_t sample_type, std::vector<std::uint64_t> ids) {
  Event result{.ids = std::move(ids)};
  result.attr.sample_type = sample_type;
  result.attr.sample_id_all = 1;
  return result;
}

Event pt_event(std::uint64_t sample_type, std::uint64_t config) {
  Event result = event(sample_type, {1, 2});
  result.attr.type = pt_pmu;
  result.attr.config = config;
  return result;
}

PerfFile::PerfFile(std::vector<Event> events, Mode mode, std::uint32_t attr_size)
    : events_(std::move(events)), mode_(mode), attr_size_(attr_size) {
  if (mode_ == Mode::file) return;
  for (const Event& each : events_) add(record(header_attr, Fields().raw(attr_bytes(each)).words(each.ids)));
}

std::uint64_t PerfFile::add(std::string_view bytes) {
  const std::uint64_t offset = end();
  data_ += bytes;
  return offset;
}

std::uint64_t PerfFile::add_with_id(std::uint32_t type, Fields body, const Who& who, std::uint16_t misc) {
  std::uint64_t layout = events_.front().attr.sample_type;
  for (const Event& each : events_) {
    if (std::ranges::count(each.ids, who.id) != 0) layout = each.attr.sample_type;
  }
  if ((layout & PERF_SAMPLE_TID) != 0) body.u32(who.pid).u32(who.tid);
  if ((layout & PERF_SAMPLE_TIME) != 0) body.u64(who.time);
  if ((layout & PERF_SAMPLE_ID) != 0) body.u64(who.id);
  if ((layout & PERF_SAMPLE_STREAM_ID) != 0) body.u64(999);
  if ((layout & PERF_SAMPLE_CPU) != 0) body.u32(who.cpu).u32(0);
  if ((layout & PERF_SAMPLE_IDENTIFIER) != 0) body.u64(who.id);
  return add(record(type, body, misc));
}

std::uint64_t PerfFile::mmap(std::string_view path, const Who& who, std::uint16_t misc) {
  return add_with_id(PERF_RECORD_MMAP,
                     Fields().u32(who.pid).u32(who.tid).words({0x400000, 0x2000, 0x1000}).text(path), who,
                     misc);
}

std::uint64_t PerfFile::comm(std::string_view name, const Who& who, std::uint16_t misc) {
  return add_with_id(PERF_RECORD_COMM, Fields().u32(who.pid).u32(who.tid).text(name), who, misc);
}

std::uint64_t PerfFile::aux(std::uint64_t offset, std::uint64_t size, std::uint64_t flags, const Who& who) {
  return add_with_id(PERF_RECORD_AUX, Fields().words({offset, size, flags}), who);
}

void PerfFile::pt_info(const PtInfo& info) {
  Fields body;
  body.u32(1).u32(0).words({pt_pmu, info.shift, info.multiplier, info.zero, info.has_time_zero ? 1U : 0U});
  body.words({pt_tsc, 0x800, 0, info.snapshot ? 1U : 0U, 0, 0x200, 0x3c000, 200, 2, 0x2, 24});
  body.u64(info.filter.size());
  if (!info.filter.empty()) body.text(info.filter);
  add(record(auxtrace_info, body));
}

std::uint64_t PerfFile::trace(std::uint64_t offset, std::string_view bytes, const Buffer& buffer) {
  const std::string payload = padded(bytes);
  Fields body;
  body.words({payload.size(), offset, buffer.reference}).u32(buffer.index).u32(buffer.tid).u32(buffer.cpu);
  add(record(auxtrace, body.u32(0)));
  return add(payload);
}

std::vector<std::uint64_t> PerfFile::compress(std::string_view records, ToolRecord type, std::size_t piece) {
  const std::string packed = zstd_stream(records);
  std::vector<std::uint64_t> offsets;
  for (std::size_t at = 0; at < packed.size(); at += piece) {
    const std::string part = packed.substr(at, piece);
    offsets.push_back(
        add(record(type, type == compressed2 ? Fields().u64(part.size()).raw(padded(part)) : Fields{part})));
  }
  return offsets;
}

void PerfFile::feature(std::uint64_t number, const Fields& contents) {
  if (mode_ == Mode::pipe) {
    add(record(header_feature, Fields().u64(number).raw(contents.bytes)));
  } else {
    features_[number] = contents.bytes;
  }
}

std::string PerfFile::attr_bytes(const Event& event) const {
  perf_event_attr attr = event.attr;
  attr.size = attr_size_;
  std::string bytes(reinterpret_cast<const char*>(&attr), sizeof attr);
  bytes.resize(attr_size_, '\x5a');
  return bytes;
}

std::string PerfFile::head() const {
  if (mode_ == Mode::pipe) return Fields().raw("PERFILE2").u64(16).bytes;
  constexpr std::uint64_t header_size = 104;
  Fields ids;
  Fields attrs;
  for (const Event& each : events_) {
    attrs.raw(attr_bytes(each)).words({header_size + ids.bytes.size(), each.ids.size() * 8});
    ids.words(each.ids);
  }
  std::uint64_t feature_bits = 0;
  for (const auto& [number, unused] : features_) feature_bits |= std::uint64_t{1} << number;
  const std::uint64_t attrs_offset = header_size + ids.bytes.size();
  return Fields()
      .raw("PERFILE2")
      .words({header_size, attr_size_ + 16, attrs_offset, attrs.bytes.size()})
      .words({attrs_offset + attrs.bytes.size(), data_.size(), 0, 0, feature_bits, 0, 0, 0})
      .raw(ids.bytes)
      .raw(attrs.bytes)
      .bytes;
}

std::string PerfFile::bytes() const {
  Fields table;
  std::string sections;
  for (const auto& [number, section] : features_) {
    table.words({end() + features_.size() * 16 + sections.size(), section.size()});
    sections += section;
  }
  return head() + data_ + table.bytes + sections;
}

std::size_t CountingFile::read(std::uint64_t offset, std::span<std::uint8_t> into) const {
  if (offset >= bytes_.size() || into.empty()) return 0;
  const std::size_t count = bytes_.copy(reinterpret_cast<char*>(into.data()), into.size(), offset);
  bytes_read += count;
  return count;
}

Result<Recording> try_read(std::string bytes) {
  return perf::read(std::make_shared<CountingFile>(std::move(bytes)));
}

Recording read(std::string bytes) {
  auto recording = try_read(std::move(bytes));
  if (!recording) FAIL(recording.error().message);
  return std::move(*recording);
}

Recording read(const PerfFile& file) { return read(file.bytes()); }

std::string contents(const TraceRun& run) {
  std::string bytes(run.size(), '\0');
  REQUIRE(run.read(0, {reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()}) == bytes.size());
  return bytes;
}

std::string sketch(const TraceStream& stream) {
  std::string text;
  for (const TraceRun& run : stream.runs) {
    if (&run != &stream.runs.front()) text += '|';
    if (run.starts_anywhere) text += '~';
    text += contents(run);
    for (const TraceLoss& loss : run.losses_after) {
      if (loss.cause != GapCause::overwritten) text += loss.cause == GapCause::aux_lost ? '!' : '$';
    }
  }
  std::ranges::replace(text, '\0', '.');
  return text;
}

std::string fact(const Recording& recording, std::string_view key) {
  for (const auto& [name, text] : recording.facts) {
    if (name == key) return text;
  }
  return {};
}

bool warns(const Recording& recording, std::string_view part) {
  return std::ranges::any_of(recording.warnings, [&](const std::string& warning) {
    return warning.find(part) != std::string::npos;
  });
}

}  // namespace tracedec::test
