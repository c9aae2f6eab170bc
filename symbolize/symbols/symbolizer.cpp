#include "symbolize/symbols/symbolizer.h"

#include <map>

#include "core/by_id.h"
#include "symbolize/symbols/given_names.h"
#include "symbolize/symbols/locations.h"
#include "symbolize/symbols/outline.h"

namespace tracedec {

struct Symbolizer::State {
  struct ImageSymbols {
    ImageSymbols(const Image& image, const NameListReader& names, State& state)
        : tables(image, names ? std::optional(names()) : std::nullopt, state.images.paths(), state.warnings),
          functions(tables, state.ids),
          locations(tables, functions, state.ids) {}

    ImageTables tables;
    Functions functions;
    Locations locations;
  };

  explicit State(const ImageStore& store) : images(store) {}

  ImageSymbols& of(ImageId id) {
    if (by_id[id] == nullptr) {
      const Image& image = images.whole_image(id);
      by_id[id] = &by_file.try_emplace(&image, image, images.names(id), *this).first->second;
    }
    return *by_id[id];
  }

  const ImageStore& images;
  Warnings warnings;
  NextIds ids;
  GivenNames given{ids};
  std::map<const Image*, ImageSymbols> by_file;
  ById<ImageSymbols*> by_id;
};

Symbolizer::Symbolizer(const ImageStore& images) : state_(std::make_unique<State>(images)) {}

Symbolizer::~Symbolizer() = default;

const Function& Symbolizer::function_at(ImageId image, std::uint64_t file_offset) {
  return state_->of(image).functions.at(file_offset).function;
}

const Location& Symbolizer::locate(ImageId image, std::uint64_t file_offset) {
  return state_->of(image).locations.at(file_offset);
}

std::vector<const Scope*> Symbolizer::copies_entered_at(ImageId image, std::uint64_t file_offset) {
  return state_->of(image).locations.entered_at(file_offset);
}

std::optional<std::uint64_t> Symbolizer::landing_pad(ImageId image, std::uint64_t return_offset) {
  const ImageTables& tables = state_->of(image).tables;
  // The call may end its segment.
  const auto last_byte = tables.layout().address_of(return_offset - 1);
  const auto pad = last_byte ? tables.unwind().landing_pad(*last_byte + 1) : std::nullopt;
  return pad ? tables.layout().offset_of(*pad) : std::nullopt;
}

Outline Symbolizer::outline(ImageId image) {
  State::ImageSymbols& symbols = state_->of(image);
  return read_outline(symbols.tables, symbols.locations);
}

BuildTraits Symbolizer::build_traits(ImageId image) { return state_->of(image).tables.build_traits(); }

const Location& Symbolizer::locate(const RecordedPlace& place) { return state_->given.locate(place); }

const Location& Symbolizer::line_in(const Scope& scope, std::string_view file, std::uint32_t line) {
  return state_->given.line_in(scope, file, line);
}

const elf::Layout& Symbolizer::layout(ImageId image) { return state_->of(image).tables.layout(); }

std::vector<std::string> Symbolizer::warnings() const {
  for (const FileStamp& file : state_->images.stamps()) state_->warnings.watch(file);
  return state_->warnings.lines();
}

}  // namespace tracedec
