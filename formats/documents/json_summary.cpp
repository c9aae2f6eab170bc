// Reads what json::summary writes.

#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "formats/documents/json.h"

namespace tracedec::json {
namespace {

using Json = nlohmann::json;

/// The library would convert any number, whether it fits or not.
template <typename T>
T number(const Json& object, const char* key) {
  const Json& value = object.at(key);
  if (!value.is_number_integer() || value != Json(value.get<T>()) || (std::is_unsigned_v<T> && value < 0))
    throw std::invalid_argument(fmt::format("{} is out of range", key));
  return value.get<T>();
}

std::uint64_t count(const Json& object, const char* key) { return number<std::uint64_t>(object, key); }

template <typename T>
std::optional<T> number_or_none(const Json& object, const char* key) {
  return object.at(key).is_null() ? std::nullopt : std::optional(number<T>(object, key));
}

std::string text(const Json& object, const char* key) {
  return object.at(key).is_null() ? "" : object.at(key).get<std::string>();
}

std::optional<std::uint64_t> address(const Json& object, const char* key) {
  return object.at(key).is_null() ? std::nullopt : std::optional(std::stoull(text(object, key), nullptr, 16));
}

GapCause cause_called(const std::string& wanted) {
  for (std::uint8_t cause = 0; name(GapCause{cause}) != "unknown"; ++cause) {
    if (name(GapCause{cause}) == wanted) return GapCause{cause};
  }
  throw std::invalid_argument(
      fmt::format("{} is a cause of gaps that only a newer tracedec may know", wanted));
}

template <typename Read>
auto list_of(const Json& items, const Read& read) {
  std::vector<decltype(read(items))> list;
  for (const Json& item : items.get_ref<const Json::array_t&>()) list.push_back(read(item));
  return list;
}

std::vector<std::string> texts(const Json& items) {
  return list_of(items, [](const Json& item) { return item.get<std::string>(); });
}

Gap gap_from(const Json& gap) {
  return {cause_called(text(gap, "cause")),
          count(gap, "offset"),
          number_or_none<std::int32_t>(gap, "cpu"),
          number_or_none<std::int32_t>(gap, "tid"),
          number_or_none<std::uint64_t>(gap, "time_ns"),
          address(gap, "last_ip"),
          address(gap, "resume_ip"),
          text(gap, "detail")};
}

MissingImage image_from(const Json& image) {
  return {text(image, "path"), text(image, "build_id"), cause_called(text(image, "cause")),
          texts(image.at("searched"))};
}

StreamCounts stream_from(const Json& stream) {
  return {text(stream, "protocol"),
          text(stream, "name"),
          number_or_none<std::int32_t>(stream, "cpu"),
          number_or_none<std::int32_t>(stream, "tid"),
          number_or_none<std::uint8_t>(stream, "trace_id"),
          count(stream, "bytes"),
          count(stream, "instructions"),
          count(stream, "gaps")};
}

OutOfRange case_from(const Json& stretch) {
  return {
      text(stretch, "image"),   address(stretch, "address").value_or(0), count(stretch, "instructions"),
      text(stretch, "nearest"), address(stretch, "start").value_or(0),   address(stretch, "end").value_or(0)};
}

Ledger ledger_from(const Json& summary) {
  const Json& bytes = summary.at("bytes");
  const Json& verify = summary.at("verify");
  Ledger ledger{.complete = summary.at("complete").get<bool>(),
                .instructions = count(summary, "instructions"),
                .calls = count(summary, "calls"),
                .samples = count(summary, "samples"),
                .bytes = {count(bytes, "total"), count(bytes, "decoded"), count(bytes, "padding"),
                          count(bytes, "skipped"), count(bytes, "unselected")},
                .fast_bytes = count(summary.at("engines"), "fast"),
                .reference_bytes = count(summary.at("engines"), "reference"),
                .aux_records = count(summary.at("aux"), "records"),
                .aux_lost = count(summary.at("aux"), "lost"),
                .discarded_events = count(summary, "discarded_events")};
  if (const Json& cycles = summary.at("cycles"); !cycles.is_null()) {
    ledger.cycles = {count(cycles, "total"), count(cycles, "attributed"), count(cycles, "unattributed"),
                     cycles.at("estimated").get<bool>()};
  }
  if (const Json& symbols = summary.at("symbols"); !symbols.is_null()) {
    ledger.symbols = {count(symbols, "named"), count(symbols, "unnamed"), count(symbols, "out_of_range"),
                      list_of(symbols.at("cases"), case_from)};
  }
  const Json& gap_counts = summary.at("gap_counts");
  for (const auto& [cause, value] : gap_counts.get_ref<const Json::object_t&>())
    ledger.gap_counts[cause_called(cause)] = count(gap_counts, cause.c_str());
  ledger.gaps = list_of(summary.at("gaps"), gap_from);
  ledger.missing_images = list_of(summary.at("missing_images"), image_from);
  ledger.streams = list_of(summary.at("streams"), stream_from);
  ledger.verification = {count(verify, "verified"), count(verify, "unverified"),
                         count(verify, "difference_count"), texts(verify.at("differences"))};
  ledger.warnings = texts(summary.at("warnings"));
  return ledger;
}

}  // namespace

Result<Ledger> read_summary(std::string_view text) {
  constexpr int deepest_value = 16;
  const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > deepest_value) throw std::invalid_argument("it is nested too deeply");
    return true;
  };
  try {
    const Json summary = Json::parse(text, is_shallow);
    if (count(summary, "schema") != 1) return Error{"its summary has a newer schema"};
    return ledger_from(summary);
  } catch (const Json::exception& failure) {
    return Error{fmt::format("its summary: {}", failure.what())};
  } catch (const std::logic_error& failure) {
    return Error{fmt::format("its summary: {}", failure.what())};
  }
}

}  // namespace tracedec::json
