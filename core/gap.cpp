#include "tracedec/gap.h"

namespace tracedec {

std::string_view name(GapCause cause) {
  switch (cause) {
    case GapCause::aux_lost: return "aux-lost";
    case GapCause::overflow: return "overflow";
    case GapCause::bad_packet: return "bad-packet";
    case GapCause::missing_image: return "missing-image";
    case GapCause::wrong_image: return "wrong-image";
    case GapCause::code_mismatch: return "code-mismatch";
    case GapCause::file_truncated: return "file-truncated";
    case GapCause::unsupported: return "unsupported";
    case GapCause::guest: return "guest";
    case GapCause::overwritten: return "overwritten";
    case GapCause::events_discarded: return "events-discarded";
    case GapCause::not_recorded: return "not-recorded";
    case GapCause::file_damaged: return "file-damaged";
    case GapCause::over_limit: return "over-limit";
  }
  return "unknown";
}

}  // namespace tracedec
