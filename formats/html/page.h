#pragma once

#include "core/activity.h"
#include "core/report.h"
#include "core/sources.h"
#include "formats/text/output.h"
#include "tracedec/ledger.h"

/// The report that is one web page: a template, made from page/, around one JSON document.
namespace tracedec::html {

struct Contents {
  std::string_view input_name;
  std::vector<std::string> filters;
  const Ledger& ledger;
  Activity activity;
  const Profile& stacks;  ///< Whole, with inlined frames.
  const Profile& lines;   ///< Its stacks may lack call sites that they have already.
  Report by_function;
  Report by_inline;
  Report by_line;
  Sources& sources;
  bool full_names = false;
};

void write_page(const Contents& contents, Output& output);

/// The template's halves, which bundle.cjs defines.
extern const std::string_view before_document;
extern const std::string_view after_document;

}  // namespace tracedec::html
