// Bare streams: as specimens, and as seeds of the targets pt and arm.

#include <cstring>

#include "common/commands.h"
#include "common/stream_header.h"
#include "formats/coresight/framer.h"
#include "generator/etm_packets.h"
#include "generator/pt_packets.h"
#include "pipeline/session_state.h"
#include "specimens/collection.h"

namespace tracedec::fuzz {
namespace {

using namespace std::string_literals;
using generator::EtmPackets;
using generator::PtPackets;

constexpr std::uint64_t code = StreamHeader::code_address;

std::string first_stream_of(const std::filesystem::path& folder) {
  auto session = Session::open(folder / "perf.data");
  if (!session) throw std::runtime_error(session.error().message);
  std::string trace;
  for (const TraceRun& run : state_of(*session).recording.streams.at(0).runs) {
    generator::Bytes bytes(run.size());
    run.read(0, bytes);
    trace += text_of(bytes);
  }
  return trace;
}

/// One for each command that the target has.
void add_seeds(Collection& collection, const std::string& target, StreamHeader header,
               const std::string& trace) {
  for (; header.command < quick_commands; ++header.command) {
    std::string input(sizeof header, '\0');
    std::memcpy(input.data(), &header, sizeof header);
    collection.add_seed(target, input + trace);
  }
}

/// Short inputs run faster, so each holds one sync point and the start of the next.
void add_pieces(Collection& collection, bool is_pt, const std::string& trace) {
  const std::string sync = text_of(is_pt ? PtPackets().psb().bytes() : EtmPackets().async().bytes());
  std::size_t count = 0;
  for (std::size_t at = trace.find(sync); at != std::string::npos; at = trace.find(sync, at + 500), ++count) {
    const std::string piece = trace.substr(at, 340);
    const auto flags = static_cast<std::uint8_t>((1 << count % 4) >> 1);
    add_seeds(collection, is_pt ? "pt" : "arm", {.flags = flags, .place = 200}, piece);
  }
}

void add_rare_pt_packets(Collection& collection) {
  // 0: nop; 1: jne 0; 3: call 0x16; 8: ptwrite eax; c: mov cr3, rax; f: syscall; 11: jmp rax; 13: mwait; 16:
  // ret
  const StreamHeader header{.code = {0x90, 0x75, 0xfd, 0xe8, 0x0e, 0,    0,    0,    0xf3, 0x0f, 0xae, 0xe0,
                                     0x0f, 0x22, 0xd8, 0x0f, 0x05, 0xff, 0xe0, 0x0f, 0x01, 0xc9, 0xc3}};
  const auto start = [] {
    return PtPackets().psb().tsc(1000).tma(5, 1).cbr(24).pip(0x5000).mode_exec(64).fup(code).psbend().cyc(3);
  };
  for (PtPackets packets :
       {start()
            .tnt("tnt")
            .ptw(7, 4, true)
            .fup(code + 8)
            .pip(0x6000, true)
            .vmcs(0x7000)
            .tip(code + 0x11)
            .tip(code),
        start().tnt("t").mode_tsx(true).fup(code + 1).tnt("t").mode_tsx(false, true).fup(code + 1).tip(code),
        start()
            .mtc(1)
            .fup(code + 1)
            .tip(code + 0x13)
            .mwait(1, 0)
            .pwre(1, 0)
            .exstop(true)
            .fup(code + 0x16)
            .pwrx(1, 1, 1)
            .cbr(30)
            .tip(code),
        start()
            .tnt("ttttttttt")
            .ovf()
            .mtc(9)
            .fup(code)
            .tnt("t")
            .fup(code + 1)
            .tip_pgd()
            .mnt(1)
            .mode_exec(32)
            .tip_pge(code),
        start().tnt("nt").ptw(7, 8).tip_pgd(0x9000).trace_stop().tsc(5000).tip_pge(code).cyc(900)}) {
    const std::string trace =
        text_of(packets.tnt("tt").psb().mode_exec(64).fup(code).psbend().tnt("t").bytes());
    add_seeds(collection, "pt", header, trace);
  }
  // Block packets, an event with its data, and a trigger.
  add_seeds(collection, "pt", header,
            text_of(start()
                        .raw({2, 0x63, 0x81, 0x0c, 1, 2, 3, 4, 2, 0xb3})
                        .fup(code + 1)
                        .raw({2, 0x53, 0, 1, 2, 3, 4, 5, 6, 7, 8})
                        .raw({2, 0x13, 0x81, 0x0e})
                        .fup(code + 1)
                        .tip(code)
                        .raw({0xd9, 0x40, 1, 2, 0})
                        .tnt("t")
                        .bytes()));
}

template <std::size_t Count>
StreamHeader with_words(StreamHeader header, const std::array<std::uint32_t, Count>& words) {
  std::memcpy(header.code.data(), words.data(), sizeof words);
  return header;
}

void add_rare_etm4_packets(Collection& collection) {
  using generator::EtmException;
  // 0: nop; 4: b.eq 0; 8: bl 0x1c; c: isb; 10: wfi; 14: svc 0; 18: br x0; 1c: ret
  constexpr auto words = std::to_array<std::uint32_t>(
      {0xd503201f, 0x54ffffe0, 0x94000005, 0xd5033fdf, 0xd503207f, 0xd4000001, 0xd61f0000, 0xd65f03c0});
  const auto start = [](std::uint32_t threshold = 0) {
    return EtmPackets()
        .async()
        .trace_info(threshold)
        .trace_on()
        .address_with_context(code, {.id = 7})
        .atoms("E");
  };
  const auto add = [&](const StreamHeader& settings, EtmPackets packets) {
    StreamHeader header = with_words(settings, words);
    const std::string trace =
        text_of(packets.async().trace_info().address_with_context(code).atoms("EE").bytes());
    for (; header.protocol < 2; ++header.protocol) add_seeds(collection, "arm", header, trace);
  };
  add({}, start()
              .atoms("NEEE")
              .exception(EtmException::call)
              .address(code + 0x18)
              .address(code)
              .atoms("E")
              .exception_return());
  add({}, start()
              .timestamp(500)
              .overflow()
              .trace_info()
              .trace_on()
              .address_with_context(code)
              .atoms("EN")
              .discard());
  add({.registers = {0x10}},
      start(4).cycle_count(2).atoms("E").cycle_count(90).timestamp(9, 3).cycle_count_1({}));
  add({.registers = {0, 0, 0, 16}},
      start().atoms("EE").cancel(1, true).commit(2).short_cancel(1, "E").mispredict("N").commit(1));
  add({.registers = {0x6000, 0x18000}},
      start().raw({0xac, 1}).address(code + 4).atoms("E").raw({0xa5, 0, 2}).atoms("E"));
  // A transaction, a source address and instrumentation.
  add_seeds(collection, "arm", with_words({.protocol = 1}, words),
            text_of(start()
                        .raw({0x0a})
                        .atoms("E")
                        .raw({0x0b, 0xb4, 0x02, 0x09, 1, 0x2a, 0, 0, 0, 0, 0, 0, 0})
                        .atoms("E")
                        .bytes()));
}

void add_older_protocols(Collection& collection) {
  // A32 at 0: nop; beq 0; bl 0x10; bx r0; bx lr. T32 at 0x14: nop; it eq; beq 0x14; bx lr.
  constexpr auto words = std::to_array<std::uint32_t>(
      {0xe320f000, 0x0afffffd, 0xeb000000, 0xe12fff10, 0xe12fff1e, 0xbf08bf00, 0x4770d0fc});
  const std::string sync = "\0\0\0\0\0\x80"s;
  const std::array traces{
      sync + "\x08\x20\x00\x10\0\0\x88\x8c\x84\x84\x03\x42\x05\x08\x20\x15\x10\0\0\x8c\x76"s,
      sync + "\x08\x00\x10\0\0\x20\x84\x86\x84\x07\x42\x05\x08\x15\x10\0\0\x20\x84\x72\x14"s,
      std::string(10, '\xff') + "\x0f\x0f\x30\x11\x30\x42\x21\x45\x23\x61\x12\x34\x56\x78\x0f\x15\x00"s,
      sync + "\x19\xbb\x70\x18\x0a\x45\x23\xc0\x05\x94\x81\x01\xb4\x01\x17\x00\x10\0\0\x0e\x10\x10"s};
  for (std::size_t i = 0; i < traces.size(); ++i) {
    const auto protocol = static_cast<std::uint8_t>(i + 2);
    const StreamHeader header = with_words({.protocol = protocol}, words);
    add_seeds(collection, "arm", header, traces[i] + traces[i]);

    const std::string name = "raw-" + std::string(arm_protocols[protocol]);
    write_file(collection.folder(name) / "trace", traces[i] + traces[i] + traces[i]);
    write_file(collection.folder(name) / "code", text_of(header.code));
    collection.add(name, "%/trace --image %/code@0x1000 --raw " + name.substr(4), {{"-", "trace"}});
  }
  const EtmPackets thumb = EtmPackets()
                               .async()
                               .trace_info()
                               .trace_on()
                               .address_with_context(code, {.aarch64 = false})
                               .atoms("ENEE")
                               .raw({0x96, 0x0a})
                               .atoms("ENE");
  for (const std::uint8_t core : std::array<std::uint8_t, 2>{0, 6})
    add_seeds(collection, "arm", with_words({.core = core}, words), text_of(thumb.bytes()));
}

}  // namespace

void add_streams(Collection& collection) {
  const std::string pt = first_stream_of(collection.folder("pt-cycles"));
  const std::string etm = first_stream_of(collection.folder("etm-raw"));
  const std::string framed =
      test::frames({{0x10, etm.substr(0, 150)}, {0x12, etm.substr(0, 99)}, {0x10, etm.substr(150, 99)}});
  const auto add = [&](const std::string& name, const std::string& trace, const std::string& options) {
    write_file(collection.folder(name) / "trace", trace);
    collection.shell(name, "llvm-objcopy-19 --strip-debug ../"s +
                               (name == "raw-pt" ? "pt-cycles/demo" : "etm-raw/demo-arm64") + " demo");
    collection.add(name, "%/trace --image %/demo" + options, {{"-", "trace"}});
  };
  add("raw-pt", pt, "");
  add("raw-etm4", etm, " --raw etm4");
  add("raw-framed", test::frames({{0x10, etm}, {0x12, etm}}), " --raw ete --framed");

  add_pieces(collection, true, pt);
  add_pieces(collection, true, first_stream_of(collection.folder("pt-cpus")));
  add_pieces(collection, false, etm);
  add_pieces(collection, false, first_stream_of(collection.folder("etm-cycles")));
  for (const std::string& start : {""s, test::barrier, test::full_sync})
    add_seeds(collection, "arm", {.flags = StreamHeader::framed}, start + framed);
  add_rare_pt_packets(collection);
  add_rare_etm4_packets(collection);
  add_older_protocols(collection);
  // Any bytes are a program and a way through it.
  for (std::size_t at = 0; at < 1600; at += 100) collection.add_seed("engines", pt.substr(at, 200));
}

}  // namespace tracedec::fuzz
