#include "formats/oprofile/report_document.h"

#include "formats/oprofile/number.h"

namespace tracedec::oprofile {
namespace {

using Document = ReportDocument;
using xml::Attributes;

std::uint64_t number(std::string_view text) { return number_in(text).value_or(0); }

std::int32_t id(std::string_view text) {
  const auto value = number_in(text);
  return value ? static_cast<std::int32_t>(*value) : unknown_id;
}

Document::Line line_of(const Attributes& attributes) {
  return {std::string(attributes["file"]), static_cast<std::uint32_t>(number(attributes["line"]))};
}

class DocumentParser final : public xml::Parser {
 public:
  Document document;

 private:
  /// Where an element's contents go. Indices, as the lists grow.
  struct Context {
    std::optional<std::size_t> module{};
    std::optional<std::size_t> use{};
    std::optional<std::size_t> callee{};
    std::string callee_image{};
    Document::Symbol* symbol = nullptr;
    Document::Detail* detail = nullptr;
    bool is_among_callees = false;
    bool is_ignored = false;
  };

  void start(std::string_view name, const Attributes& attributes) override {
    contexts_.push_back(contexts_.back());
    Context& context = contexts_.back();
    context.is_ignored = context.is_ignored || name == "callers";
    if (context.is_ignored) return;
    if (name == "count") {
      class_ = attributes["class"];
    } else if (name == "binary" || name == "module") {
      start_module(context, name == "binary", std::string(attributes["name"]));
    } else if (name == "symbol" && context.module) {
      start_use(context, document.modules[*context.module], attributes);
    } else if (name == "callees" && context.module) {
      context.is_among_callees = true;
      context.callee_image = document.modules[*context.module].image;
    } else if (name == "symboldetails") {
      context.symbol = &document.symbols[number(attributes["id"])];
    } else if (name == "detaildata" && context.symbol != nullptr) {
      context.detail = &context.symbol->details[number(attributes["id"])];
      *context.detail = {number_in(attributes["vmaoffset"], 16).value_or(0), line_of(attributes)};
    } else {
      note(name, attributes);
    }
  }

  void start_module(Context& context, bool is_program, std::string image) {
    if (context.is_among_callees) {
      context.callee_image = std::move(image);
      return;
    }
    if (is_program) task_.program = image;
    Document::Module& module = document.modules.emplace_back(task_);
    module.image = std::move(image);
    module.parent = context.module;
    context = {.module = document.modules.size() - 1};
  }

  static void start_use(Context& context, Document::Module& module, const Attributes& attributes) {
    const std::uint64_t symbol = number(attributes["idref"]);
    if (!context.use || !context.is_among_callees) {
      context = {.module = context.module, .use = module.uses.size()};
      module.uses.push_back({symbol, number_in(attributes["detaillo"]), number(attributes["detailhi"])});
      return;
    }
    // The function's own samples, which are listed among its callees.
    context.is_ignored = attributes["self"] == "true";
    if (context.is_ignored) return;
    std::vector<Document::Callee>& callees = module.uses[*context.use].callees;
    context.callee = callees.size();
    callees.push_back({symbol, context.callee_image});
  }

  /// The elements that say all in their attributes.
  void note(std::string_view name, const Attributes& attributes) {
    if (name == "profile") {
      for (const char* fact : {"cputype", "processor", "title"}) {
        if (!attributes[fact].empty()) document.facts.emplace_back(fact, attributes[fact]);
      }
    } else if (name == "eventsetup") {
      document.events[number(attributes["id"])] = {std::string(attributes["eventname"]),
                                                   number(attributes["unitmask"]),
                                                   number(attributes["setupcount"])};
    } else if (name == "class") {
      document.classes[std::string(attributes["name"])] = {
          number(attributes["event"]), number_in(attributes["mask"]), id(attributes["cpu"])};
    } else if (name == "process") {
      task_ = {.program = std::string(attributes["name"]), .pid = id(attributes["pid"])};
    } else if (name == "thread") {
      task_.tid = id(attributes["tid"]);
    } else if (name == "symboldata") {
      Document::Symbol& symbol = document.symbols[number(attributes["id"])];
      symbol.name = attributes["name"];
      symbol.start = number_in(attributes["startingaddr"], 16);
      symbol.line = line_of(attributes);
    }
  }

  Document::Counts* counts_of(const Context& context) {
    if (context.detail != nullptr) return &context.detail->counts;
    if (!context.module) return nullptr;
    Document::Module& module = document.modules[*context.module];
    if (!context.use) return &module.counts;
    Document::Use& use = module.uses[*context.use];
    if (context.callee) return &use.callees[*context.callee].counts;
    return context.is_among_callees ? nullptr : &use.counts;
  }

  void end(std::string_view name, std::string_view text) override {
    Document::Counts* counts =
        name == "count" && !contexts_.back().is_ignored ? counts_of(contexts_.back()) : nullptr;
    if (counts != nullptr) (*counts)[class_] += number(text);
    contexts_.pop_back();
  }

  std::vector<Context> contexts_{1};
  Document::Module task_;
  std::string class_;
};

}  // namespace

ReportDocument ReportDocument::read(const File& file) {
  DocumentParser parser;
  parser.document.fault = parser.parse(file);
  return std::move(parser.document);
}

}  // namespace tracedec::oprofile
