// Runs inside qemu and reports each block that the program executes. It knows no instruction set.

#include <cerrno>
#include <deque>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <pthread.h>
#include <unistd.h>

#include "api.h"
#include "wire.h"

namespace {

namespace wire = tracedec::generator::wire;

constexpr std::size_t flush_size = 64 * 1024;

struct HostMapping {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::uint64_t file_offset = 0;
  std::string path;
};

std::string unsent;
bool in_forked_child = false;
std::deque<std::uint32_t> block_numbers;
std::vector<HostMapping> host_mappings;  // Empty when out of date.

void write_all(const void* data, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t written = write(wire::descriptor, static_cast<const char*>(data) + done, size - done);
    if (written < 0 && errno != EINTR) _exit(1);
    if (written > 0) done += written;
  }
}

void flush() {
  if (!in_forked_child) write_all(unsent.data(), unsent.size());
  unsent.clear();
}

template <typename Value>
void send(const Value& value) {
  unsent.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void read_host_mappings() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    HostMapping mapping;
    char dash = 0;
    std::string permissions;
    std::istringstream(line) >> std::hex >> mapping.begin >> dash >> mapping.end >> permissions >>
        mapping.file_offset;
    if (const auto slash = line.find('/'); slash != std::string::npos) mapping.path = line.substr(slash);
    host_mappings.push_back(std::move(mapping));
  }
}

/// qemu maps the program's files into its own address space, so the host knows where code comes from.
HostMapping host_mapping_at(std::uintptr_t address) {
  if (host_mappings.empty()) read_host_mappings();
  for (const HostMapping& mapping : host_mappings) {
    if (mapping.begin <= address && address < mapping.end) return mapping;
  }
  return {};
}

void on_execute(unsigned, void* number) {
  send(*static_cast<const std::uint32_t*>(number));
  if (unsent.size() >= flush_size) flush();
}

void on_translate(PluginId, QemuBlock* block) {
  const std::size_t count = qemu_plugin_tb_n_insns(block);
  const QemuInstruction* first = qemu_plugin_tb_get_insn(block, 0);
  const QemuInstruction* last = qemu_plugin_tb_get_insn(block, count - 1);
  const auto host_address = reinterpret_cast<std::uintptr_t>(qemu_plugin_insn_haddr(first));
  const HostMapping mapping = host_mapping_at(host_address);

  send(wire::block_definition);
  send(wire::BlockHeader{.address = qemu_plugin_insn_vaddr(first),
                         .file_offset = mapping.file_offset + (host_address - mapping.begin),
                         .instructions = static_cast<std::uint32_t>(count),
                         .path_size = static_cast<std::uint32_t>(mapping.path.size())});
  for (std::size_t i = 0; i < count; ++i) {
    send(static_cast<std::uint8_t>(qemu_plugin_insn_size(qemu_plugin_tb_get_insn(block, i))));
  }
  unsent.append(static_cast<const char*>(qemu_plugin_insn_data(last)), qemu_plugin_insn_size(last));
  unsent += mapping.path;

  block_numbers.push_back(static_cast<std::uint32_t>(block_numbers.size()));
  qemu_plugin_register_vcpu_tb_exec_cb(block, on_execute, 0, &block_numbers.back());
}

/// Any system call may be the last one, and any may change the mappings.
void on_system_call(PluginId, unsigned, std::int64_t, std::uint64_t, std::uint64_t, std::uint64_t,
                    std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t) {
  flush();
  host_mappings.clear();
}

void on_thread_start(PluginId, unsigned vcpu) {
  if (vcpu == 0 || in_forked_child) return;
  send(wire::second_thread);
  flush();
  _exit(1);
}

void on_fork_in_child() {
  in_forked_child = true;
  close(wire::descriptor);
}

}  // namespace

extern "C" {

int qemu_plugin_version = 1;

int qemu_plugin_install(PluginId id, const void* /*info*/, int /*argc*/, char** /*argv*/) {
  qemu_plugin_register_vcpu_init_cb(id, on_thread_start);
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
  qemu_plugin_register_vcpu_syscall_cb(id, on_system_call);
  return pthread_atfork(nullptr, nullptr, on_fork_in_child);
}
}
