#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/files.h"
#include "core/trace.h"
#include "formats/perf/events.h"
#include "formats/perf/file_header.h"
#include "formats/perf/record.h"
#include "formats/perf/unpacker.h"

namespace tracedec::perf {

/// A stretch of the file, from `loss.input_offset` to `end`, whose records cannot be read.
struct Damage {
  TraceLoss loss{};
  std::uint64_t end = 0;

  std::uint64_t begin() const { return loss.input_offset; }
};

/// Walks the records in file order, stepping into compressed ones and over trailing payloads and damage.
class RecordScanner {
 public:
  RecordScanner(const File& file, const FileHeader& header, const Events& events);

  /// Nothing at the end.
  std::optional<Record> next();

  /// What was stepped over since this was last called.
  std::vector<Damage> take_damage() { return std::exchange(damage_, {}); }

  /// Where and why the walk ended early, if it did.
  const std::optional<TraceLoss>& truncation() const { return truncation_; }

  /// How many bytes of console output follow the last record of a pipe.
  std::uint64_t stray_text() const { return stray_text_; }

 private:
  std::optional<Record> next_in_file();
  std::optional<Record> next_packed();
  void unpack(const Record& compressed);
  std::optional<Record> frame_record();
  std::optional<std::uint64_t> payload_size(const Record& record) const;
  void step_over_damage();
  std::uint64_t next_candidate(std::uint64_t position);
  bool records_start_at(std::uint64_t position);
  void end_walk();
  bool only_text_from(std::uint64_t position);
  Bytes peek(std::uint64_t position, std::size_t count);
  void stop(std::uint64_t offset, std::string why);
  void note_damage(std::uint64_t begin, std::uint64_t end, std::string why,
                   GapCause cause = GapCause::file_damaged);

  const File& file_;
  const Events& events_;
  bool pipe_;
  std::optional<std::uint64_t> declared_end_;
  std::uint64_t end_;
  std::uint64_t position_;

  std::vector<std::uint8_t> buffer_;
  std::uint64_t buffer_offset_ = 0;
  std::size_t buffered_ = 0;
  std::size_t read_ahead_ = 0;

  std::optional<Unpacker> unpacker_;
  bool has_lost_stream_ = false;  // Compressed records go on from one that could not be read.
  bool has_told_of_stream_ = false;
  bool has_shrunk_ = false;
  std::vector<Damage> damage_;
  std::optional<TraceLoss> truncation_;
  std::uint64_t stray_text_ = 0;
};

}  // namespace tracedec::perf
