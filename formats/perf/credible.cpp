#include "formats/perf/credible.h"

#include "core/zeros.h"
#include "formats/cursor.h"

namespace tracedec::perf {
namespace {

constexpr std::size_t word = 8;

bool is_kernel_record(const RecordHeader& header) {
  return header.number < static_cast<std::uint32_t>(RecordType::header_attr);
}

/// 0 for the records that perf makes up, and where records have no ids.
std::uint64_t writer_of(const RecordHeader& header, Bytes body, const Events& events) {
  if (events.attrs().empty()) return 0;
  const Attr& any = events.attrs().front();
  return header.type() == RecordType::sample ? event_id_of_sample(any, body)
                                             : event_id_of_sample_id(any, body);
}

}  // namespace

bool is_sound_auxtrace(Bytes body, Bytes following) {
  constexpr std::int32_t highest_index = 1 << 22;
  Cursor fields(body);
  fields.skip(3, word);  // The size, the offset and the counter.
  const Bytes place = fields.rest();
  const std::int32_t index = fields.i32();
  const std::int32_t tid = fields.i32();
  const std::int32_t cpu = fields.i32();
  fields.skip(4);
  const bool is_zeroed = fields.ok() && is_all_zeros(place.subspan(4)) &&
                         following.size() >= fewest_zeroed / 2 && is_all_zeros(following);
  return fields.ok() && !is_zeroed && index >= 0 && index < highest_index && tid >= unknown_id &&
         cpu >= unknown_id && cpu < highest_index;
}

Credit credit_of(const RecordHeader& header, Bytes body, const Events& events) {
  if (!header.plausible() || !record_name(header.number)) return Credit::none;
  if (header.type() == RecordType::auxtrace) {
    return header.size == auxtrace_record_size && is_sound_auxtrace(body, {}) ? Credit::certain
                                                                              : Credit::none;
  }
  if (header.type() == RecordType::finished_round) return body.empty() ? Credit::some : Credit::none;
  if (!is_kernel_record(header)) return header.misc == 0 ? Credit::some : Credit::none;
  if (header.size % word != 0) return Credit::none;
  const std::uint64_t writer = writer_of(header, body, events);
  if (writer == 0 || !events.has_ids()) return Credit::some;
  return events.has_id(writer) ? Credit::certain : Credit::none;
}

bool may_be_damaged(const Record& record, const Events& events) {
  if (record.header.type() == RecordType::auxtrace) return false;
  const Credit credit = credit_of(record.header, record.body, events);
  if (credit == Credit::none) return true;
  // A sample has its id near its start, and the others at their end.
  if (credit == Credit::certain && record.header.type() != RecordType::sample) return false;
  return is_kernel_record(record.header) && record.body.size() >= word &&
         Cursor(record.body.last(word)).u64() == 0;
}

}  // namespace tracedec::perf
