#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/sideband.h"
#include "formats/xml/parser.h"

namespace tracedec::oprofile {

/// The tables of an `opreport --xml`, which refer to each other by number.
struct ReportDocument {
  using Counts = std::map<std::string, std::uint64_t>;  ///< By class.

  struct Event {
    std::string name{};
    std::uint64_t unit_mask = 0;
    std::uint64_t period = 1;
  };
  struct Class {
    std::uint64_t event = 0;
    std::optional<std::uint64_t> unit_mask{};
    std::int32_t cpu = unknown_id;
  };
  struct Line {
    std::string file{};
    std::uint32_t number = 0;
  };
  struct Detail {
    std::uint64_t address = 0;
    Line line{};
    Counts counts{};
  };
  struct Symbol {
    std::string name{};
    std::optional<std::uint64_t> start{};
    Line line{};
    std::map<std::uint64_t, Detail> details{};
  };
  struct Callee {
    std::uint64_t symbol = 0;
    std::string image{};
    Counts counts{};
  };
  /// A symbol's samples in one module.
  struct Use {
    std::uint64_t symbol = 0;
    std::optional<std::uint64_t> first_detail{};
    std::uint64_t last_detail = 0;
    Counts counts{};
    std::vector<Callee> callees{};
  };
  /// A program or a library, in one thread if they are told apart.
  struct Module {
    std::string image{};
    std::string program{};
    std::int32_t pid = unknown_id;
    std::int32_t tid = unknown_id;
    std::optional<std::size_t> parent{};  ///< The program, whose counts include these.
    Counts counts{};
    std::vector<Use> uses{};
  };

  static ReportDocument read(const File& file);

  std::vector<std::pair<std::string, std::string>> facts{};
  std::map<std::uint64_t, Event> events{};
  std::map<std::string, Class> classes{};
  std::vector<Module> modules{};
  std::map<std::uint64_t, Symbol> symbols{};
  std::optional<xml::Fault> fault{};
};

}  // namespace tracedec::oprofile
