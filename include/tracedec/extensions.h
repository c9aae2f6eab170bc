#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tracedec/result.h"
#include "tracedec/stage.h"

namespace tracedec {

/// Where a file's trace lies, and what code ran.
struct TraceIndex {
  struct Chunk {
    std::uint64_t offset = 0;  ///< In the file.
    std::uint64_t size = 0;
    bool lost_after = false;  ///< Trace was dropped after it. Otherwise the next chunk continues it.
  };
  /// One CPU's trace, or one thread's.
  struct Stream {
    std::string protocol{};  ///< As for `Options::raw_protocol`.
    std::vector<Chunk> chunks{};
    std::optional<std::int32_t> cpu{};
    std::optional<std::int32_t> pid{};
    std::optional<std::int32_t> tid{};
    std::map<std::string, std::uint64_t> registers{};
  };
  /// A part of a file that was executable throughout.
  struct Code {
    std::string path{};
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint64_t file_offset = 0;
    std::string build_id{};             ///< Lower-case hex.
    std::optional<std::int32_t> pid{};  ///< Default: in every process.
  };

  std::vector<Stream> streams{};
  std::vector<Code> code{};
};

/// A kind of file that holds trace.
struct CustomFormat {
  /// Returns how many bytes it copied, which is fewer than asked for only at the end.
  using Read = std::function<std::size_t(std::uint64_t offset, std::span<std::uint8_t> into)>;

  std::string name{};
  /// Gets up to 4 KiB.
  std::function<bool(std::span<const std::uint8_t> head)> recognises{};
  /// An error need not name the file.
  std::function<Result<TraceIndex>(std::uint64_t file_size, const Read& read)> index{};
};

/// Takes the flow that a decoder finds.
class TRACEDEC_API FlowSink {
 public:
  /// The block that begins at an address. If there is no code, it reports a gap and returns null.
  virtual const Block* block_at(std::uint64_t address, Isa isa) = 0;

  /// The first `instructions` of the block that was last looked up have run.
  virtual void ran(std::size_t instructions) = 0;

  /// Any kind but `time` and `gap`.
  virtual void event(EventKind kind, std::uint64_t ip, std::uint64_t value) = 0;

  /// `position` is within the segment.
  virtual void gap(GapCause cause, std::size_t position, std::string_view detail) = 0;

 protected:
  ~FlowSink() = default;
};

/// A protocol. Several threads may call its functions at once.
struct CustomDecoder {
  std::string name{};
  /// Gets the trace from one sync point to the next. Returns how many of its bytes it could not decode.
  std::function<std::size_t(std::span<const std::uint8_t> segment, FlowSink& flow)> decode{};
  /// The bytes with which each sync point begins, and which occur nowhere else. Without them, all trace
  /// between two losses is one segment.
  std::vector<std::uint8_t> sync_pattern{};
};

/// Takes output. Returns false if it failed or wants no more.
using Sink = std::function<bool(std::string_view bytes)>;

/// A format for `Session::write`: a stage that gives its output to a sink.
struct CustomWriter {
  std::string name{};
  std::function<std::unique_ptr<Stage>(Sink sink)> make{};
};

/// Additions to what is built in. Where both fit an input or a name, these win.
struct Extensions {
  std::vector<CustomFormat> formats{};
  std::vector<CustomDecoder> decoders{};
  std::vector<CustomWriter> writers{};
  std::vector<std::shared_ptr<Stage>> stages{};  ///< As if given to `Session::add_stage`.
};

}  // namespace tracedec

/// What a library for `tracedec --plugin` defines. It is called once, before the input is opened.
extern "C" TRACEDEC_API void tracedec_plugin(tracedec::Extensions& extensions);
