#include "generator/truth.h"

#include <array>
#include <charconv>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace tracedec::generator {

namespace {

using Json = nlohmann::ordered_json;

Json hex(std::optional<std::uint64_t> address) {
  return address ? Json(fmt::format("{:#x}", *address)) : Json();
}

Json describe(const Loss& loss) {
  return {{"cause", loss.kind == LossKind::overflow ? "overflow" : "aux-lost"},
          {"first", loss.first},
          {"instructions", loss.instructions},
          {"deducible", loss.deducible},
          {"last_ip", hex(loss.last_ip)},
          {"resume_ip", hex(loss.resume_ip)}};
}

Json describe(const ThreadTruth& thread) {
  Json losses = Json::array();
  for (const Loss& loss : thread.losses) losses.push_back(describe(loss));
  return {{"tid", thread.tid},
          {"comm", thread.comm},
          {"exit_status", thread.exit_status},
          {"instructions", thread.instructions},
          {"taken_branches", thread.taken_branches},
          {"system_calls", thread.system_calls},
          {"interrupts", thread.interrupts},
          {"cycles", thread.cycles},
          {"losses", losses}};
}

}  // namespace

std::uint64_t Truth::total(std::uint64_t ThreadTruth::* count) const {
  std::uint64_t sum = 0;
  for (const ThreadTruth& thread : threads) sum += thread.*count;
  return sum;
}

std::string Truth::json() const {
  Json all{{"instructions", total(&ThreadTruth::instructions)},
           {"taken_branches", total(&ThreadTruth::taken_branches)},
           {"trace_bytes", trace_bytes},
           {"aux_records", aux_records}};
  for (const ThreadTruth& thread : threads) all["threads"].push_back(describe(thread));
  return all.dump(2) + '\n';
}

std::string address_list_name(std::uint32_t tid) { return fmt::format("addresses-{}.txt", tid); }

void ThreadLog::list_addresses_in(const std::filesystem::path& folder) {
  address_list_.emplace(folder / address_list_name(truth_.tid));
}

void ThreadLog::ran(const Stretch& stretch, std::uint64_t cycles) {
  if (state_ != State::traced) follow_loss(stretch);
  truth_.instructions += stretch.addresses.size();
  truth_.cycles += cycles;
  truth_.taken_branches += stretch.step.taken() ? 1 : 0;
  truth_.system_calls += stretch.step.branch == Branch::system_call ? 1 : 0;
  last_ip_ = stretch.addresses.back();

  if (!address_list_) return;
  if (!in_loss()) truth_.cycles_by_block[last_ip_] += cycles;
  for (const std::uint64_t address : stretch.addresses) {
    std::array<char, 17> line{};
    char* end = std::to_chars(line.data(), &line.back(), address, 16).ptr;
    *end++ = '\n';
    address_list_->write(line.data(), end - line.data());
  }
}

void ThreadLog::exited(int status) {
  truth_.exit_status = status;
  if (address_list_ && !address_list_->flush()) {
    throw std::runtime_error("cannot write " + address_list_name(truth_.tid));
  }
}

void ThreadLog::begin_loss(LossKind kind) {
  truth_.losses.push_back({.kind = kind, .first = truth_.instructions, .last_ip = last_ip_});
  state_ = State::deducible_loss;
}

void ThreadLog::follow_loss(const Stretch& stretch) {
  Loss& loss = truth_.losses.back();
  if (state_ == State::resuming) {
    loss.resume_ip = stretch.step.ip;
    state_ = State::traced;
    return;
  }
  loss.instructions += stretch.addresses.size();
  if (state_ == State::deducible_loss) {
    loss.deducible = loss.instructions;
    if (!is_static(stretch.step.branch)) state_ = State::loss;
  }
}

}  // namespace tracedec::generator
