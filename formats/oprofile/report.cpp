#include "formats/oprofile/report.h"

#include "core/files.h"
#include "formats/oprofile/histogram.h"
#include "formats/oprofile/report_document.h"

namespace tracedec::oprofile {
namespace {

using Document = ReportDocument;

/// Each level of the document counts all that the levels below it do, and may count more.
class Converter {
 public:
  Converter(Document& document, Recording& recording) : document_(document), recording_(recording) {}

  void convert() && {
    for (const Document::Module& module : document_.modules) {
      for (const Document::Use& use : module.uses) images_[use.symbol] = &module.image;
    }
    for (std::size_t index = document_.modules.size(); index-- > 0;) {
      Document::Module& module = document_.modules[index];
      if (module.parent) take_off(document_.modules[*module.parent].counts, module.counts);
      for (const Document::Use& use : module.uses) {
        take_off(module.counts, use.counts);
        add_use(module, use);
      }
      add(module, place(module.image, {}, std::nullopt, {}), module.counts);
    }
    std::move(histogram_).move_to(recording_);
  }

 private:
  static void take_off(Document::Counts& whole, const Document::Counts& part) {
    for (const auto& [name, count] : part) {
      // Where there is one class, some counts name it and some do not.
      const auto found = whole.size() == 1 && part.size() == 1 && (name.empty() || whole.contains(""))
                             ? whole.begin()
                             : whole.find(name);
      if (found != whole.end()) found->second -= std::min(found->second, count);
    }
  }

  const RecordedPlace& place(const std::string& image, const std::string& name,
                             std::optional<std::uint64_t> address, const Document::Line& line) {
    RecordedPlace made{&recording_.places->add(RecordedImage{image}), RecordedPlace::Basis::link,
                       address.value_or(no_address), address.value_or(no_address)};
    // Without an image, opreport has one symbol of the image's name.
    if (!name.empty() && name != image && name != "(no symbols)")
      made.names = {{name, line.file, line.number}};
    return recording_.places->add(std::move(made));
  }

  /// The symbol's samples are not all at its start, so they are not looked up there.
  const RecordedPlace& whole_symbol(const std::string& image, const Document::Symbol& symbol) {
    RecordedPlace whole = place(image, symbol.name, symbol.start, symbol.line);
    whole.is_whole_function = true;
    return recording_.places->add(std::move(whole));
  }

  Histogram::Key key_for(const Document::Module& module, const std::string& class_name) {
    const Document::Class& kind = document_.classes[class_name];
    const Document::Event& event =
        document_.events.try_emplace(kind.event, Document::Event{"TIMER"}).first->second;
    return {histogram_.event(event.name, kind.unit_mask.value_or(event.unit_mask), event.period), module.pid,
            module.tid, kind.cpu, recording_.places->keep(file_name(module.program))};
  }

  void add(const Document::Module& module, const RecordedPlace& at, const Document::Counts& counts) {
    for (const auto& [name, count] : counts) histogram_.add(key_for(module, name), at, count);
  }

  void add_use(const Document::Module& module, const Document::Use& use) {
    const Document::Symbol& symbol = document_.symbols[use.symbol];
    Document::Counts rest = use.counts;
    for (auto entry = symbol.details.lower_bound(use.first_detail.value_or(no_address));
         entry != symbol.details.end() && entry->first <= use.last_detail; ++entry) {
      auto [address, line, counts] = entry->second;
      // Some versions give an offset, as the attribute's name says, and others an address.
      if (address < symbol.start) address += symbol.start.value_or(0);
      if (line.file.empty() && line.number > 0) line.file = symbol.line.file;
      add(module, place(module.image, symbol.name, address, line), counts);
      take_off(rest, counts);
    }
    const RecordedPlace& whole = whole_symbol(module.image, symbol);
    add(module, whole, rest);
    for (const Document::Callee& callee : use.callees) {
      // The program's callees do not name their module.
      const std::string& image = *images_.try_emplace(callee.symbol, &callee.image).first->second;
      for (const auto& [name, count] : callee.counts)
        histogram_.add_arc(key_for(module, name), whole,
                           whole_symbol(image, document_.symbols[callee.symbol]), count);
    }
  }

  Document& document_;
  Recording& recording_;
  Histogram histogram_;
  std::map<std::uint64_t, const std::string*> images_;  // By symbol.
};

}  // namespace

bool recognises_report(Bytes head) { return xml::root_of(head) == "profile"; }

Result<Recording> read_report(const std::shared_ptr<File>& file, const std::string& /*folder*/,
                              const Options& /*options*/) {
  Document document = Document::read(*file);
  Recording recording{.format = "opreport --xml", .facts = document.facts};
  Converter(document, recording).convert();
  if (const auto& fault = document.fault) {
    const std::string detail = "the XML breaks off at " + fault->cause + "; run opreport --xml again";
    if (recording.samples == 0) return Error{detail};
    recording.losses.push_back(
        {.cause = fault->gap_cause(), .input_offset = fault->offset, .detail = detail});
    recording.warnings.push_back(detail);
  }
  return recording;
}

}  // namespace tracedec::oprofile
