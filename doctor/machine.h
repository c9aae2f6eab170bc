#pragma once

#include "doctor/machine_facts.h"
#include "doctor/rules.h"

namespace tracedec::doctor {

/// The last command of the last finding is the `perf record` line that fits, if any does.
Diagnosis diagnose_machine(const MachineFacts& facts, std::string_view name);

/// The checks that the table of rules names.
namespace checks {
std::optional<Sign> no_perf_events(const MachineFacts& facts);
std::optional<Sign> perf_forbidden(const MachineFacts& facts);
std::optional<Sign> user_only(const MachineFacts& facts);
std::optional<Sign> hypervisor(const MachineFacts& facts);
std::optional<Sign> no_trace_unit(const MachineFacts& facts);
std::optional<Sign> no_sink(const MachineFacts& facts);
std::optional<Sign> little_locked_memory(const MachineFacts& facts);
std::optional<Sign> kernel_hidden(const MachineFacts& facts);
std::optional<Sign> offline_cpus(const MachineFacts& facts);
std::optional<Sign> hybrid_cpus(const MachineFacts& facts);
std::optional<Sign> can_trace(const MachineFacts& facts);
std::optional<Sign> can_sample(const MachineFacts& facts);
}  // namespace checks

}  // namespace tracedec::doctor
