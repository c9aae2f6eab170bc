// The targets for bare streams: pt and arm.

#include <cstring>

#include "common/commands.h"
#include "common/specimen.h"
#include "common/stream_header.h"
#include "core/files.h"
#include "support/files.h"
#include "targets/target.h"

namespace tracedec::fuzz {
namespace {

namespace fs = std::filesystem;
using Registers = std::map<std::string, std::uint64_t>;

Registers pt_registers(const StreamHeader& header) {
  constexpr auto models = std::to_array<std::uint8_t>({0, 0x3d, 0x4e, 0x55, 0x8f, 0x97, 0x5c, 0x7a});
  const auto [settings, ratio, first, last] = header.registers;
  return {{"model", models[header.core % models.size()]},
          {"branch", ~settings & 1},
          {"noretcomp", settings >> 1 & 1},
          {"cyc", ~settings >> 2 & 1},
          {"cyc_thresh", settings >> 4 & 0xf},
          {"mtc_freq", (settings >> 8 & 0xf) ^ 3},
          {"nom_freq", (settings >> 16 & 0xff) ^ 24},
          {"ctc_numerator", (ratio & 0xffff) ^ 200},
          {"ctc_denominator", (ratio >> 16) ^ 2},
          {"addr0_a", first},
          {"addr0_b", last}};
}

Registers arm_registers(std::string_view protocol, const StreamHeader& header) {
  const auto [first, second, third, fourth] = header.registers;
  if (protocol == "itm") return {};
  if (protocol == "stm") return {{"STMTCSR", first}};
  Registers registers{{"profile", header.core & 3},
                      {"arch", (header.core & 4) != 0 ? 7 : 8},
                      {"tid_in", header.core >> 3 & 3},
                      {"cpu_mhz", (header.core >> 5) * 500}};
  if (protocol == "etm4" || protocol == "ete") {
    registers.insert({{"TRCCONFIGR", first ^ 0x1001},
                      {"TRCIDR0", second ^ 0x2800'0ea1},
                      {"TRCIDR2", third ^ 0x488},
                      {"TRCIDR8", fourth}});
  } else {
    registers.insert({{"ETMCR", first},
                      {"ETMCCER", second ^ 0x3440'08f2},
                      {"ETMIDR", third ^ (protocol == "ptm" ? 0x411c'f312 : 0x410c'f250)}});
  }
  return registers;
}

class StreamTarget final : public Target {
 public:
  StreamTarget(std::vector<std::string_view> protocols, const fs::path& specimens)
      : protocols_(std::move(protocols)),
        x86_demo_(test::read_file(specimens / "raw-pt/demo")),
        arm_demo_(test::read_file(specimens / "raw-etm4/demo")) {
    for (std::size_t i = 0; i < quick_commands; ++i) requests_.push_back(parse(commands[i], {path_}));
  }

  void test(std::string_view input) override {
    StreamHeader header;
    if (input.size() <= sizeof header) return;
    std::memcpy(&header, input.data(), sizeof header);
    const std::string_view trace = input.substr(sizeof header);
    const std::size_t place = header.place % trace.size();

    cli::Request request = requests_[header.command % requests_.size()];
    Options& options = request.options;
    options.raw_protocol = protocols_[header.protocol % protocols_.size()];
    const bool is_pt = options.raw_protocol == "pt";
    options.registers = is_pt ? pt_registers(header) : arm_registers(options.raw_protocol, header);
    options.images = {{.path = "demo", .bytes = bytes_of(is_pt ? x86_demo_ : arm_demo_)},
                      {.path = "code", .bytes = header.code, .address = StreamHeader::code_address}};
    options.framed = !is_pt && (header.flags & StreamHeader::framed) != 0;
    if ((header.flags & StreamHeader::wraps) != 0) options.wrap = place;
    // Feeding OpenCSD a whole window would take most of the time.
    const bool has_windows = options.engine == Engine::automatic && request.analysis != nullptr &&
                             (is_pt || options.raw_protocol == "etm4") && header.registers[3] == 0;
    const bool is_long = has_windows && (header.flags & StreamHeader::two_windows) != 0;
    const std::string file = std::string(is_long ? window_size - place % window_size : 0, 'U').append(trace);
    write_file(path_, file);
    run(std::move(request), [&] {
      if ((header.flags & StreamHeader::shrinks) != 0) fs::resize_file(path_, file.size() - place);
    });
  }

 private:
  static constexpr std::size_t window_size = 64 * 1024;

  std::vector<std::string_view> protocols_;
  std::string x86_demo_;
  std::string arm_demo_;
  test::ScratchFolder scratch_;
  std::string path_ = scratch_ / "trace";
  std::vector<cli::Request> requests_;
};

}  // namespace

std::unique_ptr<Target> make_stream_target(std::string_view name, const fs::path& specimens) {
  std::vector<std::string_view> protocols;
  if (name == "pt") protocols = {"pt"};
  if (name == "arm") protocols.assign(arm_protocols.begin(), arm_protocols.end());
  if (protocols.empty()) return nullptr;
  return std::make_unique<StreamTarget>(std::move(protocols), specimens);
}

}  // namespace tracedec::fuzz
