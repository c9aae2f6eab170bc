#include "symbolize/symbols/given_names.h"

#include "symbolize/mangling.h"

namespace tracedec {

GivenNames::Named& GivenNames::named(const RecordedImage* image, const std::string& name) {
  const auto [entry, is_new] = functions_.try_emplace({image, name});
  if (is_new) entry->second = {fully_demangled(name), {ids_.origin++}};
  return entry->second;
}

const Location& GivenNames::locate(const RecordedPlace& place) {
  Named& real = named(place.image, place.names.back().function);
  if (real.own.function == nullptr) {
    real.function = {.id = ids_.function++,
                     .origin = &real.origin,
                     .name = real.name,
                     .image = place.image != nullptr ? std::string_view(place.image->path) : "",
                     .coverage = place.is_named ? Coverage::named : Coverage::unnamed};
    real.own = {.id = ids_.scope++, .origin = &real.origin, .function = &real.function, .name = real.name};
  }
  const Scope* scope = &real.own;
  for (std::size_t i = place.names.size() - 1; i > 0; --i) {
    const RecordedPlace::Name& call = place.names[i];
    const Named& callee = named(place.image, place.names[i - 1].function);
    const auto [copy, is_new] = copies_.try_emplace({scope, &callee, call.file, call.line});
    if (is_new) {
      copy->second = {ids_.scope++,     &callee.origin, scope->function, callee.name, scope,
                      scope->depth + 1, no_address,     call.file,       call.line};
    }
    scope = &copy->second;
  }
  return line_in(*scope, place.names.front().file, place.names.front().line);
}

const Location& GivenNames::line_in(const Scope& scope, std::string_view file, std::uint32_t line) {
  const auto [entry, is_new] = locations_.try_emplace({&scope, file, line});
  if (is_new) entry->second = {ids_.location++, &scope, file, line};
  return entry->second;
}

}  // namespace tracedec
