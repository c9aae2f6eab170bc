#include "symbolize/dwarf/declaration.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/format.h>

#include "symbolize/mangling.h"

namespace tracedec::dwarf {
namespace {

/// An entry and those that it refers to for the rest of its attributes, the declaration last.
class Chain {
 public:
  explicit Chain(Die die) {
    constexpr std::size_t longest = 16;  // Broken references may form a loop.
    while (die && dies_.size() < longest) {
      dies_.push_back(die);
      const Die origin = die.reference(Attribute::abstract_origin);
      die = origin ? origin : die.reference(Attribute::specification);
    }
  }

  Die last() const { return dies_.back(); }

  std::string_view text(Attribute attribute) const {
    for (const Die& die : dies_) {
      if (const std::string_view text = die.text(attribute); !text.empty()) return text;
    }
    return {};
  }

  /// The first that has the number, or none.
  Die having(Attribute attribute) const {
    const auto found =
        std::ranges::find_if(dies_, [&](Die die) { return die.number(attribute).has_value(); });
    return found != dies_.end() ? *found : Die{};
  }

 private:
  std::vector<Die> dies_;
};

bool is_cpp(Unit& unit) {
  constexpr auto codes = std::to_array<std::uint64_t>({0x04, 0x11, 0x19, 0x1a, 0x21, 0x2a, 0x2b});
  return std::ranges::count(codes, unit.root().number(Attribute::language).value_or(0)) != 0;
}

/// Instances of a template share their place in the source, and those of its members their name too.
bool may_be_instance(Die declaration, std::string_view name) {
  if (name.find('<') != std::string_view::npos || name == "operator()") return true;
  const Die parent = declaration.parent();
  const Tag tag = parent ? parent.tag() : Tag::subprogram;
  if (tag == Tag::class_type || tag == Tag::structure_type || tag == Tag::union_type) return true;
  return is_cpp(*declaration.unit) && !declaration.unit->describes_parameters();
}

/// Each unit mangles its own unnamed namespace and lambdas alike.
bool mentions_private_type(std::string_view linkage_name) {
  const bool has_unnamed = linkage_name.find("_GLOBAL__N") != std::string_view::npos ||
                           linkage_name.find("$_") != std::string_view::npos;
  return has_unnamed && demangled(linkage_name).find('<') != std::string::npos;
}

std::string identity_of(const Chain& chain, std::string_view linkage_name, std::string_view name) {
  const bool is_linked = !linkage_name.empty();
  if (is_linked && chain.having(Attribute::external)) return linked_identity(linkage_name);

  const Die file = chain.having(Attribute::decl_file);
  const Die line = chain.having(Attribute::decl_line);
  if (!file || !line ||
      (is_linked ? mentions_private_type(linkage_name) : may_be_instance(chain.last(), name))) {
    return fmt::format("entry {} {}", fmt::ptr(chain.last().unit), chain.last().index);
  }
  const std::filesystem::path path = file.unit->file_name(*file.number(Attribute::decl_file));
  return fmt::format("{} {}:{}", is_linked ? linked_identity(linkage_name) : std::string(name),
                     path.lexically_normal().native(), *line.number(Attribute::decl_line));
}

}  // namespace

Declaration declaration_of(Die die) {
  const Chain chain(die);
  Declaration declaration{chain.text(Attribute::linkage_name), chain.text(Attribute::name)};
  if (declaration.linkage_name.empty()) declaration.linkage_name = chain.text(Attribute::mips_linkage_name);
  declaration.identity = identity_of(chain, declaration.linkage_name, declaration.name);
  return declaration;
}

SourceLine definition_of(Die die) {
  const Chain chain(die);
  const Die file = chain.having(Attribute::decl_file);
  const Die line = chain.having(Attribute::decl_line);
  if (!file || !line) return {};
  return {file.unit->file_name(*file.number(Attribute::decl_file)),
          static_cast<std::uint32_t>(*line.number(Attribute::decl_line))};
}

}  // namespace tracedec::dwarf
