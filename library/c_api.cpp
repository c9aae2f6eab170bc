#include <optional>

#include <fmt/format.h>

#include "pipeline/settings.h"
#include "pipeline/writers.h"
#include "tracedec/session.h"
#include "tracedec/tracedec.h"

// NOLINTBEGIN(readability-identifier-naming): these names are C's
struct tracedec_session {
  tracedec::Options options;
  std::optional<tracedec::Session> opened;
  std::string error;
  std::string summary;
};

struct tracedec_batch {
  const tracedec::Batch& flow;
  std::vector<tracedec_gap> gaps{};
};
// NOLINTEND(readability-identifier-naming)

namespace tracedec {
namespace {

using Outcome = std::optional<Error>;
enum class Phase : std::uint8_t { before_opening, after_opening };

/// No exception may reach C.
template <typename Work>
int attempt(tracedec_session* session, Phase phase, const Work& work) noexcept {
  if (session == nullptr) return -1;
  try {
    if (session->opened.has_value() != (phase == Phase::after_opening)) {
      session->error = session->opened ? "the session is open already; make another with tracedec_new"
                                       : "no recording is open; call tracedec_open first";
      return -1;
    }
    const Outcome error = work();
    session->error = error ? error->message : "";
    return error ? -1 : 0;
  } catch (const std::bad_alloc&) {
    session->error = "out of memory";  // Short enough to need none.
  } catch (const std::exception& failure) {
    session->error = failure.what();
  }
  return -1;
}

Outcome keep(tracedec_session& session, Result<Session> opened) {
  if (!opened) return opened.error();
  session.opened.emplace(std::move(*opened));
  return std::nullopt;
}

Outcome set(const std::string& name, const std::string& value, Options& options) {
  const Setting* setting = setting_called(name);
  if (setting == nullptr) {
    std::vector<std::string_view> names;
    for (const Setting& known : settings()) names.push_back(known.name);
    return Error{fmt::format("no setting is called {}; use one of: {}", name, fmt::join(names, ", "))};
  }
  // A value that is refused must leave nothing behind.
  if (Options trial; !setting->apply(value, trial))
    return Error{fmt::format(R"({}: expected {}, not "{}")", name, setting->syntax, value)};
  setting->apply(value, options);
  return std::nullopt;
}

tracedec_batch wrap(const Batch& flow) {
  tracedec_batch batch{flow};
  for (const Event& event : flow.events) {
    if (event.kind != EventKind::gap) continue;
    const Gap& gap = flow.gaps[event.value];
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
    batch.gaps.push_back({name(gap.cause).data(), gap.detail.c_str(), gap.offset, event.position});
  }
  return batch;
}

/// For a view of a whole std::string.
template <typename Name>
const char* c_text(const Name& name) noexcept {
  try {
    return name().data();
  } catch (const std::exception&) {
    return "[unknown]";
  }
}

std::span<const std::uint8_t> span_of(const void* bytes, std::size_t size) {
  return {static_cast<const std::uint8_t*>(bytes), size};
}

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

}  // namespace
}  // namespace tracedec

using namespace tracedec;

const char* tracedec_version() { return TRACEDEC_VERSION; }

tracedec_session* tracedec_new() { return new (std::nothrow) tracedec_session(); }

void tracedec_free(tracedec_session* session) { delete session; }

const char* tracedec_error(const tracedec_session* session) {
  return session != nullptr ? session->error.c_str() : "out of memory";
}

int tracedec_set(tracedec_session* session, const char* name, const char* value) {
  return attempt(session, Phase::before_opening,
                 [&] { return set(text_of(name), text_of(value), session->options); });
}

int tracedec_add_code(tracedec_session* session, const char* name, const void* bytes, size_t size,
                      uint64_t address) {
  return attempt(session, Phase::before_opening, [&]() -> Outcome {
    if (bytes == nullptr || size == 0) return Error{text_of(name) + ": the code has no bytes"};
    session->options.images.push_back(
        {.path = text_of(name), .bytes = span_of(bytes, size), .address = address});
    return std::nullopt;
  });
}

int tracedec_open(tracedec_session* session, const char* path) {
  return attempt(session, Phase::before_opening,
                 [&] { return keep(*session, Session::open(text_of(path), session->options)); });
}

int tracedec_open_memory(tracedec_session* session, const void* bytes, size_t size) {
  return attempt(session, Phase::before_opening, [&] {
    return keep(*session, Session::open_memory(span_of(bytes, size), session->options));
  });
}

int tracedec_run(tracedec_session* session, tracedec_consumer consume, void* context) {
  const auto pass_on = [&](const Batch& flow) {
    const tracedec_batch batch = wrap(flow);
    return consume(&batch, context) == 0;
  };
  return attempt(session, Phase::after_opening, [&]() -> Outcome {
    Session& opened = *session->opened;
    session->summary = writers::summary_json(consume != nullptr ? opened.run(pass_on) : opened.run());
    return std::nullopt;
  });
}

int tracedec_write(tracedec_session* session, const char* format, tracedec_sink write, void* context) {
  return attempt(session, Phase::after_opening, [&]() -> Outcome {
    if (write == nullptr) return Error{"the sink is null; give a function that takes the output"};
    const auto ledger = session->opened->write(text_of(format), [&](std::string_view bytes) {
      return write(bytes.data(), bytes.size(), context) == 0;
    });
    if (!ledger) return ledger.error();
    session->summary = writers::summary_json(*ledger);
    return std::nullopt;
  });
}

const char* tracedec_summary(const tracedec_session* session) {
  return session == nullptr || session->summary.empty() ? nullptr : session->summary.c_str();
}

const uint32_t* tracedec_batch_blocks(const tracedec_batch* batch, size_t* count) {
  *count = batch->flow.blocks.size();
  return batch->flow.blocks.data();
}

tracedec_block tracedec_batch_block(const tracedec_batch* batch, uint32_t id) {
  const Block& block = batch->flow.block(id);
  return {batch->flow.address(id), block.offset, block.lengths.data(),
          static_cast<std::uint32_t>(block.lengths.size()), block.size};
}

const char* tracedec_batch_function(const tracedec_batch* batch, uint32_t id) {
  return c_text([&] { return batch->flow.function(id); });
}

const char* tracedec_batch_image(const tracedec_batch* batch, uint32_t id) {
  return c_text([&] { return batch->flow.image_path(id); });
}

const tracedec_gap* tracedec_batch_gaps(const tracedec_batch* batch, size_t* count) {
  *count = batch->gaps.size();
  return batch->gaps.data();
}

int32_t tracedec_batch_pid(const tracedec_batch* batch) { return batch->flow.pid.value_or(-1); }

int32_t tracedec_batch_tid(const tracedec_batch* batch) { return batch->flow.tid.value_or(-1); }

int32_t tracedec_batch_cpu(const tracedec_batch* batch) { return batch->flow.cpu.value_or(-1); }

int64_t tracedec_batch_time(const tracedec_batch* batch) {
  return batch->flow.time_ns ? static_cast<std::int64_t>(*batch->flow.time_ns) : -1;
}
