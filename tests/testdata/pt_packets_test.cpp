#include "generator/pt_packets.h"

#include <doctest/doctest.h>
#include <intel-pt.h>

namespace tracedec::test {

namespace {

using generator::IpForm;
using generator::PtPackets;

/// The last packet, as libipt reads it. All bytes must belong to packets.
pt_packet last(const PtPackets& packets, pt_packet_type type) {
  generator::Bytes bytes = packets.bytes();
  pt_config config;
  pt_config_init(&config);
  config.begin = bytes.data();
  config.end = bytes.data() + bytes.size();
  pt_packet_decoder* decoder = pt_pkt_alloc_decoder(&config);
  pt_pkt_sync_set(decoder, 0);
  pt_packet packet{};
  std::size_t size = 0;
  for (pt_packet next{}; pt_pkt_next(decoder, &next, sizeof next) > 0; size += next.size) packet = next;
  pt_pkt_free_decoder(decoder);
  CHECK(size == bytes.size());
  CHECK(packet.type == type);
  return packet;
}

TEST_CASE("an address takes the shortest form that the last one allows") {
  constexpr std::uint64_t ip = 0x7f12'3456'789a;
  const auto form = [](const PtPackets& packets) { return last(packets, ppt_tip).payload.ip.ipc; };
  CHECK(form(PtPackets().fup(ip).tip(ip + 1)) == pt_ipc_update_16);
  CHECK(form(PtPackets().fup(ip).tip_pgd().tip(ip + 0x10000)) == pt_ipc_update_32);
  CHECK(form(PtPackets().fup(ip).tip(0xffff'8000'0000'0000)) == pt_ipc_sext_48);
  CHECK(form(PtPackets().fup(ip).tip(0x0100'0000'0000'0000)) == pt_ipc_full);
  CHECK(form(PtPackets().fup(ip).psb().tip(ip)) == pt_ipc_sext_48);
  CHECK(form(PtPackets().fup(ip).ovf().tip(ip)) == pt_ipc_sext_48);
  CHECK(form(PtPackets().fup(ip).tip(ip, IpForm::low48)) == pt_ipc_update_48);
}

TEST_CASE("branch outcomes are written oldest first") {
  const pt_packet_tnt few = last(PtPackets().tnt("ttnn"), ppt_tnt_8).payload.tnt;
  CHECK(few.bit_size == 4);
  CHECK(few.payload == 0b1100);
  CHECK(last(PtPackets().tnt("tnnnnnn"), ppt_tnt_64).payload.tnt.payload == 0b1000000);
  CHECK_THROWS(PtPackets().tnt("t?"));
  CHECK_THROWS(PtPackets().tnt(std::string(48, 't')));
}

TEST_CASE("libipt reads the timing packets") {
  for (const std::uint64_t cycles : {1ULL, 31ULL, 32ULL, 4095ULL, 4096ULL, 1ULL << 40}) {
    CHECK(last(PtPackets().cyc(cycles), ppt_cyc).payload.cyc.value == cycles);
  }
  CHECK(last(PtPackets().tsc(0x12'3456'789a'bcde), ppt_tsc).payload.tsc.tsc == 0x12'3456'789a'bcde);
  CHECK(last(PtPackets().mtc(0x1ab), ppt_mtc).payload.mtc.ctc == 0xab);
  CHECK(last(PtPackets().cbr(24), ppt_cbr).payload.cbr.ratio == 24);
  const pt_packet_tma tma = last(PtPackets().tma(0x1'2345, 0x1ab), ppt_tma).payload.tma;
  CHECK(tma.ctc == 0x2345);
  CHECK(tma.fc == 0x1ab);
}

TEST_CASE("libipt reads the packets that the encoder never writes") {
  CHECK(last(PtPackets().pip(0x1234'5000), ppt_pip).payload.pip.cr3 == 0x1234'5000);
  CHECK(last(PtPackets().vmcs(0xabc'd000), ppt_vmcs).payload.vmcs.base == 0xabc'd000);
  CHECK(last(PtPackets().mnt(77), ppt_mnt).payload.mnt.payload == 77);
  CHECK(last(PtPackets().ptw(1ULL << 40, 8), ppt_ptw).payload.ptw.payload == 1ULL << 40);
  CHECK(static_cast<bool>(last(PtPackets().ptw(5, 4, true), ppt_ptw).payload.ptw.ip));
  CHECK(static_cast<bool>(last(PtPackets().exstop(true), ppt_exstop).payload.exstop.ip));
  CHECK(static_cast<bool>(last(PtPackets().mode_tsx(false, true), ppt_mode).payload.mode.bits.tsx.abrt));
  CHECK(last(PtPackets().mwait(0x20, 1), ppt_mwait).payload.mwait.hints == 0x20);
  CHECK(last(PtPackets().pwre(6, 2), ppt_pwre).payload.pwre.state == 6);
  CHECK(last(PtPackets().pwrx(1, 6, 1), ppt_pwrx).payload.pwrx.deepest == 6);
  last(PtPackets().trace_stop(), ppt_stop);
}

}  // namespace

}  // namespace tracedec::test
