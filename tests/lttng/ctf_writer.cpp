#include "lttng/ctf_writer.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/shell.h"

namespace tracedec::test {
namespace {

constexpr std::size_t page_size = 512;

struct EventClass {
  std::string name;
  std::string fields;
};

const std::string image_fields = "u64 _baddr; u64 _memsz; string _path;";
const std::string id_fields = "u64 _baddr; u64 __build_id_length; u8 _build_id[__build_id_length];";
const std::vector<EventClass> classes{{"cyg_profile:func_entry", "u64 _addr; u64 _call_site;"},
                                      {"cyg_profile:func_exit", "u64 _addr; u64 _call_site;"},
                                      {"cyg_profile_fast:func_entry", "u64 _addr;"},
                                      {"cyg_profile_fast:func_exit", ""},
                                      {"statedump:start", ""},
                                      {"statedump:procname", "string _procname;"},
                                      {"statedump:bin_info", image_fields + " u8 _is_pic;"},
                                      {"statedump:build_id", id_fields},
                                      {"lib:load", image_fields},
                                      {"lib:build_id", id_fields},
                                      {"lib:unload", "u64 _baddr;"},
                                      {"dl:dlopen", image_fields},
                                      {"dl:dlclose", "u64 _baddr;"},
                                      {"tracef:event", "string _addr;"}};

}  // namespace

std::string CtfWriter::number(std::uint64_t value, std::size_t size) const {
  std::string bytes;
  for (std::size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  if (setup_.is_big_endian) std::ranges::reverse(bytes);
  return bytes;
}

CtfWriter& CtfWriter::on(int cpu, int tid, int pid, const std::string& comm) {
  cpu_ = cpu;
  tid_ = tid;
  pid_ = pid;
  comm_ = comm;
  return *this;
}

CtfWriter& CtfWriter::add(const std::string& name, const std::string& payload) {
  Stream& stream = streams_[cpu_];
  time_ns += step_ns;
  if (stream.events.empty()) stream.begin_ns = time_ns;
  const auto id = std::ranges::find(classes, name, &EventClass::name) - classes.begin();
  stream.events += number(static_cast<std::uint64_t>(id), 4) + number(time_ns);
  if (setup_.has_contexts) {
    stream.events +=
        number(static_cast<std::uint64_t>(pid_), 4) + number(static_cast<std::uint64_t>(tid_), 4);
    stream.events += comm_ + std::string(17 - comm_.size(), '\0');
  }
  stream.events += payload;
  return *this;
}

CtfWriter& CtfWriter::call(bool is_entry, std::uint64_t function, std::uint64_t site) {
  const std::string edge = is_entry ? "entry" : "exit";
  if (setup_.is_fast) return add("cyg_profile_fast:func_" + edge, is_entry ? number(function) : "");
  return add("cyg_profile:func_" + edge, number(function) + number(site));
}

CtfWriter& CtfWriter::play(std::string_view script) {
  for (const std::string& step : split(script, ' ')) {
    const std::uint64_t site =
        step.size() > 2 ? address_of(step[3]) + 0x10 * static_cast<std::uint64_t>(step[4] - '0') : 0x7f000000;
    call(step[0] == '+', address_of(step[1]), site);
  }
  return *this;
}

CtfWriter& CtfWriter::dump_start() {
  return add("statedump:start", "").add("statedump:procname", comm_ + '\0');
}

CtfWriter& CtfWriter::image(const std::string& event, std::uint64_t base, const std::string& path,
                            const std::string& build_id, bool is_pic) {
  if (path.empty()) return add(event, number(base));
  add(event, number(base) + number(0x8000) + path + '\0' +
                 (event.ends_with("bin_info") ? number(is_pic ? 1 : 0, 1) : ""));
  if (build_id.empty()) return *this;
  std::string payload = number(base) + number(build_id.size() / 2);
  for (std::size_t i = 0; i < build_id.size(); i += 2)
    payload += static_cast<char>(std::stoi(build_id.substr(i, 2), nullptr, 16));
  return add(event.substr(0, event.find(':')) + ":build_id", payload);
}

CtfWriter& CtfWriter::other_event() { return add("tracef:event", std::string("hello") + '\0'); }

CtfWriter& CtfWriter::end_packet(std::uint64_t discarded_events) {
  Stream& stream = streams_[cpu_];
  const std::size_t content = header_size + stream.events.size();
  const std::size_t size = (content + page_size - 1) / page_size * page_size;
  const auto cpu = static_cast<std::uint64_t>(cpu_);
  stream.discarded += discarded_events;
  std::string packet = number(0xc1fc1fc1, 4) + std::string(16, setup_.uuid) + number(0, 4) + number(cpu) +
                       number(stream.events.empty() ? time_ns : stream.begin_ns) + number(time_ns + step_ns) +
                       number(content * 8) + number(size * 8) + number(stream.packets.size()) +
                       number(stream.discarded) + number(cpu, 4) + stream.events;
  packet.resize(size);
  stream.packets.push_back(packet);
  stream.events.clear();
  return *this;
}

CtfWriter& CtfWriter::drop_packet() {
  end_packet().streams_[cpu_].packets.back().clear();
  return *this;
}

std::string CtfWriter::metadata() const {
  std::string uuid;
  for (int i = 0; i < 16; ++i)
    uuid +=
        fmt::format("{}{:02x}", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", static_cast<int>(setup_.uuid));
  std::string text = fmt::format(
      R"(/* CTF 1.8 */
typealias integer {{ size = 8; align = 8; }} := u8;
typealias integer {{ size = 32; align = 8; }} := u32;
typealias integer {{ size = 32; align = 8; signed = true; }} := s32;
typealias integer {{ size = 64; align = 8; }} := u64;
trace {{
  major = 1; minor = 8; uuid = "{}"; byte_order = {};
  packet.header := struct {{ u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; }};
}};
env {{ {} }};
clock {{ name = "monotonic"; freq = 1000000000; offset = {}; }};
typealias integer {{ size = 64; align = 8; map = clock.monotonic.value; }} := stamp;
stream {{
  id = 0;
  packet.context := struct {{
    stamp timestamp_begin; stamp timestamp_end; u64 content_size; u64 packet_size; u64 packet_seq_num;
    integer {{ size = 64; align = 8; }} events_discarded; u32 cpu_id;
  }};
  event.header := struct {{ u32 id; stamp timestamp; }};
  {}
}};
)",
      uuid, setup_.is_big_endian ? "be" : "le", setup_.environment, origin_ns,
      setup_.has_contexts ? "event.context := struct { s32 _vpid; s32 _vtid; "
                            "integer { size = 8; align = 8; encoding = UTF8; } _procname[17]; };"
                          : "");
  for (std::size_t id = 0; id < classes.size(); ++id) {
    text += fmt::format(
        R"(event {{ name = "lttng_ust_{}"; id = {}; stream_id = 0; fields := struct {{ {} }}; }};)",
        classes[id].name, id, classes[id].fields);
  }
  return text;
}

std::filesystem::path CtfWriter::save(const ScratchFolder& folder, const std::string& name, std::size_t first,
                                      std::size_t end) {
  for (const auto& [cpu, stream] : streams_) {
    if (!stream.events.empty()) on(cpu, tid_).end_packet();
    std::string bytes;
    for (std::size_t i = first; i < std::min(end, stream.packets.size()); ++i) bytes += stream.packets[i];
    folder.write(fmt::format("{}/ch_{}", name, cpu), bytes);
  }
  return folder.write(name + "/metadata", metadata()).parent_path();
}

}  // namespace tracedec::test
