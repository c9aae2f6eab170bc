#pragma once

#include <cstddef>
#include <cstdint>

// The part of version 1 of qemu's plugin interface that the plugin uses. Debian 12 ships no header for it.
extern "C" {

using PluginId = std::uint64_t;
struct QemuBlock;
struct QemuInstruction;

void qemu_plugin_register_vcpu_init_cb(PluginId, void (*)(PluginId, unsigned vcpu));
void qemu_plugin_register_vcpu_tb_trans_cb(PluginId, void (*)(PluginId, QemuBlock*));
void qemu_plugin_register_vcpu_tb_exec_cb(QemuBlock*, void (*)(unsigned vcpu, void* data), int register_use,
                                          void* data);
void qemu_plugin_register_vcpu_syscall_cb(PluginId, void (*)(PluginId, unsigned vcpu, std::int64_t number,
                                                             std::uint64_t, std::uint64_t, std::uint64_t,
                                                             std::uint64_t, std::uint64_t, std::uint64_t,
                                                             std::uint64_t, std::uint64_t));

std::size_t qemu_plugin_tb_n_insns(const QemuBlock*);
QemuInstruction* qemu_plugin_tb_get_insn(const QemuBlock*, std::size_t index);
const void* qemu_plugin_insn_data(const QemuInstruction*);
std::size_t qemu_plugin_insn_size(const QemuInstruction*);
std::uint64_t qemu_plugin_insn_vaddr(const QemuInstruction*);
void* qemu_plugin_insn_haddr(const QemuInstruction*);
}
