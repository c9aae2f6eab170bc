#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/files.h"
#include "core/trace.h"
#include "formats/perf/file_header.h"
#include "formats/perf/record.h"
#include "formats/perf/unpacker.h"

namespace tracedec::perf {

/// Walks the records in file order, stepping into compressed ones and over trailing payloads.
class RecordScanner {
 public:
  RecordScanner(const File& file, const FileHeader& header);

  /// Nothing at the end, or at the first damage.
  std::optional<Record> next();

  /// Where and why the walk ended early, if it did.
  const std::optional<TraceLoss>& truncation() const { return truncation_; }

  /// How many bytes of console output follow the last record of a pipe.
  std::uint64_t stray_text() const { return stray_text_; }

 private:
  std::optional<Record> next_in_file();
  bool skip_payload(Record& record);
  bool only_text_remains();
  Bytes peek(std::size_t count);
  void stop(std::uint64_t offset, std::string why);

  const File& file_;
  bool pipe_;
  std::optional<std::uint64_t> declared_end_;
  std::uint64_t end_;
  std::uint64_t position_;

  std::vector<std::uint8_t> buffer_;
  std::uint64_t buffer_offset_ = 0;
  std::size_t buffered_ = 0;
  std::size_t read_ahead_ = 0;

  std::optional<Unpacker> unpacker_;
  std::optional<TraceLoss> truncation_;
  std::uint64_t stray_text_ = 0;
};

}  // namespace tracedec::perf
