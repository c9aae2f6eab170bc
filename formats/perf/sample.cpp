#include "formats/perf/sample.h"

#include <bit>

#include "formats/cursor.h"

namespace tracedec::perf {
namespace {

constexpr std::size_t word = 8;

/// How many of these one-word fields the event samples.
std::size_t words(const Attr& attr, std::uint64_t fields) { return std::popcount(attr.sample_type & fields); }

void read_thread_and_time(const Attr& attr, Cursor& fields, Origin& origin) {
  if (attr.samples(sampled::tid)) {
    origin.pid = fields.i32();
    origin.tid = fields.i32();
  }
  if (attr.samples(sampled::time)) origin.time_ns = fields.u64();
}

void read_event_and_cpu(const Attr& attr, Cursor& fields, Origin& origin) {
  if (attr.samples(sampled::id)) origin.event_id = fields.u64();
  fields.skip(words(attr, sampled::stream_id), word);
  if (attr.samples(sampled::cpu)) {
    origin.cpu = fields.i32();
    fields.skip(4);
  }
}

void skip_counter_values(const Attr& attr, Cursor& fields) {
  constexpr std::uint64_t times_enabled_and_running = 0b00011;
  constexpr std::uint64_t id_and_lost = 0b10100;
  constexpr std::uint64_t group = 0b01000;
  const std::uint64_t counters = (attr.read_format & group) != 0 ? fields.u64() : 1;
  fields.skip(std::popcount(attr.read_format & times_enabled_and_running), word);
  fields.skip(counters, (1 + std::popcount(attr.read_format & id_and_lost)) * word);
}

Bytes take_branch_calls(const Attr& attr, Cursor& fields) {
  constexpr std::uint64_t call_stack = 1 << 11;
  constexpr std::uint64_t hardware_index = 1 << 17;
  constexpr std::uint64_t counters = 1 << 19;
  const std::uint64_t branches = fields.u64();
  if ((attr.branch_sample_type & hardware_index) != 0) fields.skip(word);
  const Bytes entries = fields.take(branches, 3 * word);
  if ((attr.branch_sample_type & counters) != 0) fields.skip(branches, word);
  return (attr.branch_sample_type & call_stack) != 0 ? entries : Bytes();
}

void skip_registers(std::uint64_t mask, Cursor& fields) {
  const std::uint64_t abi = fields.u64();
  if (abi != 0) fields.skip(std::popcount(mask), word);
}

void skip_user_stack(Cursor& fields) {
  const std::uint64_t size = fields.u64();
  fields.skip(size);
  if (size != 0) fields.skip(word);  // How much of it was filled.
}

}  // namespace

std::optional<Sample> parse_sample(const Attr& attr, Bytes body) {
  Cursor fields(body);
  Sample sample;
  if (attr.samples(sampled::identifier)) sample.origin.event_id = fields.u64();
  if (attr.samples(sampled::ip)) sample.ip = fields.u64();
  read_thread_and_time(attr, fields, sample.origin);
  fields.skip(words(attr, sampled::addr), word);
  read_event_and_cpu(attr, fields, sample.origin);
  sample.period = attr.samples(sampled::period) ? fields.u64() : attr.fixed_period;
  if (attr.samples(sampled::read)) skip_counter_values(attr, fields);
  if (attr.samples(sampled::callchain)) sample.call_chain = fields.take(fields.u64(), word);
  if (attr.samples(sampled::raw)) fields.skip(fields.u32());
  if (attr.samples(sampled::branch_stack)) sample.branch_calls = take_branch_calls(attr, fields);
  if (attr.samples(sampled::regs_user)) skip_registers(attr.regs_user, fields);
  if (attr.samples(sampled::stack_user)) skip_user_stack(fields);
  if (attr.samples(sampled::weight | sampled::weight_struct)) fields.skip(word);
  fields.skip(words(attr, sampled::data_src | sampled::transaction), word);
  if (attr.samples(sampled::regs_intr)) skip_registers(attr.regs_intr, fields);
  // The trace comes last, though the comment in linux/perf_event.h long put it before the page sizes.
  fields.skip(
      words(attr, sampled::phys_addr | sampled::cgroup | sampled::data_page_size | sampled::code_page_size),
      word);
  if (attr.samples(sampled::aux)) sample.aux = fields.take(fields.u64());
  if (!fields.ok()) return std::nullopt;
  return sample;
}

Origin parse_sample_id(const Attr& attr, Bytes tail) {
  const std::size_t size = word * words(attr, sampled::tid | sampled::time | sampled::id |
                                                  sampled::stream_id | sampled::cpu | sampled::identifier);
  Origin origin;
  if (!attr.sample_id_all || tail.size() < size) return origin;
  Cursor fields(tail.last(size));
  read_thread_and_time(attr, fields, origin);
  read_event_and_cpu(attr, fields, origin);
  if (attr.samples(sampled::identifier)) origin.event_id = fields.u64();
  return origin;
}

std::uint64_t event_id_of_sample(const Attr& attr, Bytes body) {
  Cursor fields(body);
  if (attr.samples(sampled::identifier)) return fields.u64();
  if (!attr.samples(sampled::id)) return 0;
  fields.skip(words(attr, sampled::ip | sampled::tid | sampled::time | sampled::addr), word);
  return fields.u64();
}

std::uint64_t event_id_of_sample_id(const Attr& attr, Bytes tail) {
  if (!attr.sample_id_all || !attr.samples(sampled::identifier | sampled::id)) return 0;
  const std::size_t words_after =
      attr.samples(sampled::identifier) ? 0 : words(attr, sampled::stream_id | sampled::cpu);
  const std::size_t from_end = (words_after + 1) * word;
  return tail.size() < from_end ? 0 : Cursor(tail.last(from_end)).u64();
}

}  // namespace tracedec::perf
