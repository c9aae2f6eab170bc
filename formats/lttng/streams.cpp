#include "formats/lttng/streams.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <tuple>

#include <fmt/core.h>

#include "formats/archive/tar.h"
#include "formats/lttng/child.h"
#include "formats/lttng/scribe.h"

namespace tracedec::lttng {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t batch_size = 32 << 20;

struct StreamFile {
  const Trace* trace = nullptr;
  std::string name{};
  PacketList list{};

  /// Stands for the whole file, even if that has no packet.
  Packet first() const { return list.packets.empty() ? Packet{} : list.packets.front(); }
};

/// Hands packets to the library, as a trace of their own in a temporary folder.
class Decoder {
 public:
  Decoder(fs::path folder, fs::path stage, Scribe& scribe)
      : folder_(std::move(folder)), stage_(std::move(stage)), scribe_(scribe) {}

  Result<bool> accepts(const Metadata& metadata) {
    return decode(metadata, *borrow_memory({}), {}, [](const Event&, std::string_view) { return true; });
  }

  std::optional<Error> read(const StreamFile& stream) {
    scribe_.begin_file(stream.name);
    if (stream.list.damage_before) scribe_.add_damage(*stream.list.damage_before);
    if (stream.list.packets.empty()) return std::nullopt;
    const auto file = open_regular_file(folder_ / stream.name);
    if (!file) return file.error();
    // Batches start small again after damage, so that much of it does not mean much copying.
    std::uint64_t limit = batch_size;
    for (std::span rest(stream.list.packets); !rest.empty();) {
      std::size_t count = 1;
      while (count < rest.size() && !rest[count - 1].damage_after &&
             rest[count].offset - rest[0].offset < limit)
        ++count;
      const auto done = read_batch(stream.trace->metadata, **file, rest.first(count));
      if (!done) return done.error();
      limit = *done == count ? std::min(batch_size, 4 * (limit + rest[0].size)) : 0;
      rest = rest.subspan(*done);
    }
    return std::nullopt;
  }

 private:
  Result<bool> decode(const Metadata& metadata, const File& file, std::span<const Packet> packets,
                      const EventTaker& take) {
    std::ofstream text(stage_ / "metadata", std::ios::binary);
    std::ofstream stream(stage_ / "stream", std::ios::binary);
    text << metadata.text;
    for (const Packet& packet : packets) {
      const std::vector<std::uint8_t> bytes = copy_packet(file, packet, metadata);
      stream.write(reinterpret_cast<const char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
    }
    if (!text.flush() || !stream.flush())
      return Error{fmt::format("cannot write to {}; make room there, or set TMPDIR", temporary_folder())};
    return decode_apart(stage_, take);
  }

  /// Returns how many of the packets are dealt with, which is at least one if there is only one.
  Result<std::size_t> read_batch(const Metadata& metadata, const File& file,
                                 std::span<const Packet> packets) {
    std::size_t begun = 0;
    std::size_t ended = 0;
    std::vector<std::uint64_t*> counts;
    const auto outcome = decode(metadata, file, packets, [&](const Event& event, std::string_view text) {
      if (event.kind == Event::Kind::new_class) {
        counts.push_back(&scribe_.count_of(text));
        return true;
      }
      if (ended == packets.size()) return false;
      const Packet& packet = packets[ended];
      if (event.kind == Event::Kind::packet_begin) {
        scribe_.begin_packet(packet, event.time_ns);
        ++begun;
      } else if (event.kind == Event::Kind::packet_end) {
        scribe_.end_packet(event.time_ns);
        ++ended;
      } else {
        if ((packet.end != 0 && event.cycles > packet.end) || !scribe_.add(event, text)) return false;
        ++*counts[event.class_index];
      }
      return true;
    });
    if (!outcome) return outcome.error();
    // Which packet it failed at is known only if that one began, or is alone.
    if (begun == ended && ended < packets.size() && packets.size() > 1) return ended;
    const std::size_t last = std::min(ended, packets.size() - 1);
    const Packet& packet = packets[last];
    const bool is_cut = packet.damage_after && packet.content_bits == packet.size * 8;
    if (ended == last && !is_cut) scribe_.add_damage({GapCause::file_damaged, packet.offset});
    if (packet.damage_after) scribe_.add_damage(*packet.damage_after);
    return last + 1;
  }

  fs::path folder_;
  fs::path stage_;
  Scribe& scribe_;
};

/// The chunks and snapshots of a trace share its UUID.
using ChannelKey = std::pair<std::string, std::uint64_t>;
/// With its instance and its CPU, so that damage to one joins no two streams; with neither, its file's name.
using StreamKey =
    std::tuple<ChannelKey, std::optional<std::uint64_t>, std::optional<std::uint64_t>, std::string>;
using Streams = std::map<StreamKey, std::vector<StreamFile>>;

void add_files(const fs::path& folder, const Trace& trace, Streams& streams, Recording& recording) {
  for (const std::string& name : trace.files) {
    StreamFile stream{&trace, trace.prefix + name};
    const auto file = open_regular_file(folder / stream.name);
    const auto index = open_regular_file(folder / trace.prefix / "index" / (name + ".idx"));
    stream.list = file ? find_packets(**file, index ? index->get() : nullptr, trace.metadata)
                       : PacketList{Damage{GapCause::file_damaged}};
    // LTTng ends the name of each stream file with a number.
    if (stream.list.packets.empty() && std::isdigit(static_cast<unsigned char>(name.back())) == 0) {
      recording.warnings.push_back(fmt::format("{}: holds no packets, and is passed over", stream.name));
      continue;
    }
    const Packet first = stream.first();
    const ChannelKey channel(trace.metadata.uuid.empty() ? trace.prefix : trace.metadata.uuid, first.channel);
    streams[{channel, first.instance, first.cpu, first.instance || first.cpu ? "" : name}].push_back(
        std::move(stream));
  }
}

/// Snapshots repeat the packets that are still in the buffer.
void join(std::vector<StreamFile>& files) {
  std::ranges::stable_sort(files, {}, [](const StreamFile& file) { return file.first().begin; });
  std::optional<Packet> last;
  for (StreamFile& file : files) {
    std::erase_if(file.list.packets, [&](const Packet& packet) {
      return last && packet.begin <= last->begin && packet.number <= last->number;
    });
    if (!file.list.packets.empty()) last = file.list.packets.back();
  }
}

std::int32_t pid_of(const Metadata& metadata) {
  const std::string pid = metadata.setting("vpid");
  return pid.empty() ? unknown_id : static_cast<std::int32_t>(std::strtol(pid.c_str(), nullptr, 10));
}

}  // namespace

TraceLoss loss_of_trace(const std::string& prefix, std::string_view fault) {
  return {.cause = GapCause::file_damaged, .detail = fmt::format("{}metadata: {}", prefix, fault)};
}

Result<Journal> read_streams(const std::string& folder, const std::vector<Trace>& traces,
                             Recording& recording) {
  const auto stage = archive::TemporaryFolder::create();
  if (!stage) return stage.error();
  auto spool = create_spool();
  if (!spool) return spool.error();
  Scribe scribe(std::move(*spool));
  Decoder decoder(folder, (*stage)->path(), scribe);

  Streams streams;
  for (const Trace& trace : traces) {
    const auto is_accepted = decoder.accepts(trace.metadata);
    if (!is_accepted) return is_accepted.error();
    if (*is_accepted)
      add_files(folder, trace, streams, recording);
    else
      recording.losses.push_back(
          loss_of_trace(trace.prefix, "is cut short or damaged; babeltrace2 on its folder says where"));
  }
  std::map<ChannelKey, std::uint32_t> channels;
  for (auto& [key, files] : streams) {
    const auto channel = channels.try_emplace(std::get<0>(key), static_cast<std::uint32_t>(channels.size()));
    const auto cpu = files.front().first().cpu;
    scribe.begin_stream(channel.first->second, cpu ? static_cast<std::int32_t>(*cpu) : unknown_id,
                        pid_of(files.front().trace->metadata));
    join(files);
    for (const StreamFile& file : files) {
      if (const auto error = decoder.read(file)) return *error;
    }
  }
  return scribe.finish();
}

}  // namespace tracedec::lttng
