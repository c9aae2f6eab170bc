#pragma once

#include "core/calls.h"
#include "formats/listing/spelling.h"
#include "pipeline/analysis.h"
#include "pipeline/recorded_calls.h"
#include "stages/frame_filter.h"
#include "stages/sampled/locator.h"
#include "stages/samples.h"
#include "symbolize/source_store.h"

/// What the analyses have in common.
namespace tracedec::analysis {

listing::Spelling spelling_for(const writers::Style& style);
FrameFilter filter_for(const Query& query, bool counts_inlined);

/// Runs one stage. With `names_code`, the ledger also tells what covers the instructions.
Ledger run(Session& session, Stage& stage, bool names_code);
Ledger run(Session& session, CallStage& stage, bool names_code = true);

/// Runs a stage on the instructions that the filter admits.
Ledger run_filtered(const Job& job, FrameFilter& filter, Stage& stage, bool names_code = true);

/// Fails if the input shows no calls. Otherwise gives the `--min-duration` that it can apply.
Result<std::uint64_t> check_frames(const Job& job);

/// Gives the writer the frame events that the filters admit.
Ledger run_frames(const Job& job, bool counts_inlined, std::uint64_t min_duration_ns, TimelineWriter& writer);

/// Those that the ledger does not have yet.
void add_symbol_warnings(const SessionState& state, Ledger& ledger);

/// Adds a warning if no function had the filter's name, or if stacks were too deep.
void check_match(const Query& query, const FrameFilter& filter, Ledger& ledger);

/// The period that was asked for, if the trace can count it; else one that suits the recording.
Period choose_period(const Job& job);

SourceStore sources_for(const Job& job);

/// Runs a stage that will soon end the run, unseen by any other stage and by the progress bar.
Ledger peek(Session& session, Stage& stage);

/// What the beginning of the flow shows of the whole.
struct Outlook {
  bool has_instructions = true;
  bool has_time = false;
  bool has_cycles = false;
  double instructions = 0;  ///< A rough guess, as is the time.
  double time_ns = 0;
};
Outlook look_ahead(Session& session);

/// Whether all that a recording has to analyse is samples.
bool has_only_samples(const SessionState& state);

/// For a recording of calls, when `what` needs instructions.
Error lacks_flow(std::string_view what, std::string_view advice);

/// For counts, when `what` needs more.
Error lacks_order(std::string_view what);

/// For the selected samples. The first shard has them all.
sampled::Locator locator_for(SessionState& state);

/// The ledger of a command that has used samples and no trace.
Ledger ledger_of_samples(const SessionState& state);

}  // namespace tracedec::analysis
