#include "formats/apple/bundle_tables.h"

#include <algorithm>

#include <fmt/core.h>

#include "formats/apple/keyed_archive.h"
#include "formats/cursor.h"
#include "formats/text/text.h"
#include "formats/xml/parser.h"

namespace tracedec::apple {
namespace {

constexpr std::uint32_t table_magic = 0x12340a0a;
constexpr std::size_t narrow_point_size = 9;
constexpr std::size_t wide_point_size = 16;
constexpr std::size_t usual_header_size = 4096;
constexpr std::size_t least_buffer_size = 64 * 1024;

class SchemaParser final : public xml::Parser {
 public:
  Store store;

 private:
  void start(std::string_view name, const xml::Attributes& attributes) override {
    if (name == "schema") {
      store.schema = attributes["name"];
      store.topology = attributes["topology"];
    } else if (name == "column" && attributes["topologyField"].empty()) {
      store.columns.push_back(
          {std::string(attributes["mnemonic"]), std::string(attributes["engineeringType"])});
    }
  }
  void end(std::string_view /*name*/, std::string_view /*text*/) override {}
};

/// 0 for a type that is not known.
std::size_t size_of(std::uint64_t field_type) {
  switch (field_type) {
    case 1: return 4;
    case 2: return 8;
    case 4: return narrow_point_size;
    case 7: return wide_point_size;
    default: return 0;
  }
}

void read_point(StoredTable::Row& row, bool is_narrow) {
  constexpr unsigned time_bits = 50;
  Cursor cursor(row.bytes);
  const std::uint64_t first = cursor.u64();
  row.time_ns = is_narrow ? first & ((1ULL << time_bits) - 1) : first;
  row.thread = is_narrow ? static_cast<std::uint32_t>(first >> time_bits) | std::uint32_t{cursor.u8()}
                                                                                << (64 - time_bits)
                         : cursor.u32();
}

}  // namespace

std::vector<Store> stores_of(BundleFiles& files, const std::string& run) {
  std::vector<Store> stores;
  for (const std::string& name : files.list(run + "/core/stores")) {
    SchemaParser parser;
    parser.store.folder = fmt::format("{}/core/stores/{}", run, name);
    const std::vector<std::uint8_t> text = files.read(parser.store.folder + "/schema.xml");
    parser.parse(*borrow_memory(text));
    if (!parser.store.schema.empty()) stores.push_back(std::move(parser.store));
  }
  return stores;
}

std::uint64_t StoredTable::Row::operator[](Column column) const {
  if (column.size == 0) return missing;
  Cursor cursor(bytes, column.offset);
  return column.size == 4 ? cursor.u32() : cursor.u64();
}

void StoredTable::add_column(const std::string& mnemonic, std::size_t size) {
  if (row_size_ == 0) is_narrow_ = size == narrow_point_size;
  columns_[mnemonic] = {row_size_, size};
  row_size_ += size;
}

/// False if there is none, as in Instruments 8, or it makes no sense.
bool StoredTable::read_descriptor(BundleFiles& files) {
  const auto archive = KeyedArchive::parse(files.read(store_.folder + "/bulkstore_descriptor"));
  if (!archive) return false;
  const KeyedArchive::Object descriptor = (*archive)->top()["root"]["$0"];
  const KeyedArchive::Object count = descriptor["_props"]["next_event_id"];
  promised_rows_ = count.number();
  std::map<std::uint64_t, KeyedArchive::Object> fields;
  for (const KeyedArchive::Object& field : descriptor["_fields"].items())
    fields.emplace(field["$0"]["_index"].number(), field["$0"]);
  for (const auto& [index, field] : fields) {
    const std::size_t size = size_of(field["_type"].number());
    if (size == 0 || (size >= narrow_point_size) != (row_size_ == 0)) return false;
    add_column(field["_name"].text(), size);
  }
  const auto has_field = [&](const Store::Column& column) { return columns_.contains(column.mnemonic); };
  return count && std::ranges::all_of(store_.columns, has_field) && row_size_ > 0 &&
         row_size_ == descriptor["_maxEventSize"].number();
}

void StoredTable::infer_from_schema() {
  columns_.clear();
  row_size_ = 0;
  add_column("topology", store_.topology.starts_with("XRT50") ? narrow_point_size : wide_point_size);
  for (const Store::Column& column : store_.columns)
    add_column(column.mnemonic, column.mnemonic == "weight" ? 8 : 4);
  std::uint64_t count = 0;
  for_each([&](const Row& /*row*/) { return ++count > 0; });
  promised_rows_ = count;
}

Result<StoredTable> StoredTable::open(BundleFiles& files, const Store& store) {
  StoredTable table;
  table.store_ = store;
  table.rows_ = files.open(store.folder + "/bulkstore");
  if (table.read_descriptor(files)) return table;
  table.infer_from_schema();
  if (table.promised_rows_ > 0 || table.rows_->size() <= usual_header_size) return table;
  return Error{
      fmt::format("{}/bulkstore is damaged, or lays out its rows in a way that is not known", store.folder)};
}

StoredTable::Column StoredTable::column(const std::string& mnemonic) const {
  const auto found = columns_.find(mnemonic);
  return found != columns_.end() ? found->second : Column{};
}

std::optional<TraceLoss> StoredTable::for_each(const std::function<bool(const Row&)>& visit) const {
  std::vector<std::uint8_t> buffer(least_buffer_size + row_size_);
  Cursor header(Bytes(buffer).first(rows_->read(0, buffer)));
  const bool has_magic = header.u32() == table_magic;
  header.skip(8);
  Row row{.offset = header.u32()};
  const bool is_sound = has_magic && header.u32() == row_size_ && row_size_ > 0;

  std::uint64_t count = 0;
  std::uint64_t end_of_rows = is_sound ? std::min(row.offset, rows_->size()) : 0;
  for (Bytes rest; is_sound; rest = rest.subspan(row_size_), row.offset += row_size_) {
    if (rest.size() < row_size_) rest = Bytes(buffer).first(rows_->read(row.offset, buffer));
    if (rest.size() < row_size_) break;
    row.bytes = rest.first(row_size_);
    // Room for later rows is all zeros.
    if (std::ranges::all_of(row.bytes, [](std::uint8_t byte) { return byte == 0; })) continue;
    read_point(row, is_narrow_);
    ++count;
    end_of_rows = row.offset + row_size_;
    if (!visit(row)) return std::nullopt;
  }
  if (count >= promised_rows_) return std::nullopt;
  return TraceLoss{.cause = GapCause::file_truncated,
                   .input_offset = end_of_rows,
                   .time_ns = count > 0 ? std::optional(row.time_ns) : std::nullopt,
                   .detail = fmt::format("{}/bulkstore is cut short or damaged after {} of {}", store_.folder,
                                         text::grouped(count), text::counted(promised_rows_, "row"))};
}

StoredArrays::StoredArrays(BundleFiles& files, const std::string& run)
    : index_(files.read(run + "/core/uniquing/arrayUniquer/integeruniquer.index")),
      data_(files.read(run + "/core/uniquing/arrayUniquer/integeruniquer.data")) {}

std::optional<std::vector<std::uint64_t>> StoredArrays::at(std::uint64_t number) const {
  constexpr std::size_t block_size_offset = 28;
  constexpr std::size_t first_entry_offset = 40;
  Cursor entry(index_, first_entry_offset);
  entry.skip(number, 8);
  const std::uint64_t within_block = entry.u32();
  const std::uint64_t offset =
      within_block + std::uint64_t{entry.u32()} * Cursor(index_, block_size_offset).u32();
  Cursor list(data_, offset);
  Cursor words(list.take(list.u32(), 8));
  if (!entry.ok() || !list.ok() || offset == 0) return std::nullopt;
  std::vector<std::uint64_t> values;
  while (!words.rest().empty()) values.push_back(words.u64());
  return values;
}

}  // namespace tracedec::apple
