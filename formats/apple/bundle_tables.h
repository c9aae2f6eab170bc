#pragma once

#include <functional>
#include <map>
#include <optional>

#include "core/trace.h"
#include "formats/apple/bundle_files.h"

/// The tables of one run of a .trace bundle.
namespace tracedec::apple {

/// Where a table lies, and what it holds.
struct Store {
  struct Column {
    std::string mnemonic{};
    std::string type{};
  };

  std::string folder{};
  std::string schema{};
  std::string topology{};         ///< How the time and the thread are stored.
  std::vector<Column> columns{};  ///< The others.
};

/// `run` is a folder such as corespace/run1.
std::vector<Store> stores_of(BundleFiles& files, const std::string& run);

/// A table whose rows each have a time and a thread.
class StoredTable {
 public:
  /// For a cell that is empty.
  static constexpr std::uint32_t missing = UINT32_MAX;

  struct Column {
    std::size_t offset = 0;
    std::size_t size = 0;  ///< 0 if the table has no such column.
  };
  struct Row {
    std::uint64_t time_ns = 0;
    std::uint32_t thread = 0;
    std::uint64_t offset = 0;  ///< In the unpacked file.
    Bytes bytes{};

    std::uint64_t operator[](Column column) const;
  };

  static Result<StoredTable> open(BundleFiles& files, const Store& store);

  const Store& store() const { return store_; }
  Column column(const std::string& mnemonic) const;

  /// How many rows Instruments wrote.
  std::uint64_t promised_rows() const { return promised_rows_; }

  /// Whether time and thread share nine bytes, as in Instruments 8 to 10.
  bool is_narrow() const { return is_narrow_; }

  /// Stops if `visit` returns false. Returns the loss, if the rows end too early.
  std::optional<TraceLoss> for_each(const std::function<bool(const Row&)>& visit) const;

 private:
  void add_column(const std::string& mnemonic, std::size_t size);
  bool read_descriptor(BundleFiles& files);
  void infer_from_schema();

  Store store_;
  std::shared_ptr<File> rows_;
  std::map<std::string, Column> columns_;
  std::size_t row_size_ = 0;
  std::uint64_t promised_rows_ = 0;
  bool is_narrow_ = false;
};

/// The lists of numbers that cells refer to, such as a thread or a part of a stack.
class StoredArrays {
 public:
  StoredArrays(BundleFiles& files, const std::string& run);

  /// None if there is no such list, or it is cut short.
  std::optional<std::vector<std::uint64_t>> at(std::uint64_t number) const;

 private:
  std::vector<std::uint8_t> index_;
  std::vector<std::uint8_t> data_;
};

}  // namespace tracedec::apple
