#include "symbolize/name_limits.h"

#include <algorithm>
#include <cmath>
#include <memory_resource>
#include <unordered_map>

#include <llvm/Demangle/ItaniumDemangle.h>

#include "symbolize/rust_name_limit.h"

namespace tracedec {
namespace {

namespace itanium = llvm::itanium_demangle;

constexpr std::size_t longest_mangled = 8 * 1024;
constexpr std::size_t longest_demangled = 1 << 20;

/// About what printing a part of a name takes. Too large a number becomes infinite.
struct Cost {
  double size = 0;
  double pack_length = 0;   // Of the longest pack in it that is yet to be expanded.
  double forward_uses = 0;  // Of template arguments that come later, whose sizes are not in `size`.

  Cost operator+(const Cost& other) const {
    return {size + other.size, std::max(pack_length, other.pack_length), forward_uses + other.forward_uses};
  }
};

/// Makes the parser's nodes, and adds up about how long each would be as text. A name can refer back to its
/// own parts, and so double with every few bytes.
class Measurer {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the parser's names
  template <typename Node, typename... Parts>
  Node* makeNode(Parts&&... parts) {
    Cost cost = (Cost{1} + ... + cost_of(parts));
    if constexpr (std::is_same_v<Node, itanium::ParameterPack>) cost = cost_of_pack(parts...);
    if constexpr (expands_pack<Node>) {
      const double times = std::max(cost.pack_length, 1.0);
      cost = {cost.size * times, 0, cost.forward_uses * times};
    }
    if constexpr (std::is_same_v<Node, itanium::ForwardTemplateReference>) {
      cost.forward_uses = 1;
      ++forward_references_;
    }
    largest_ = {std::max(largest_.size, cost.size), 0, std::max(largest_.forward_uses, cost.forward_uses)};
    Node* node = new (arena_.allocate(sizeof(Node))) Node(std::forward<Parts>(parts)...);
    costs_[node] = cost;
    return node;
  }
  void* allocateNodeArray(std::size_t count) { return arena_.allocate((count + 1) * sizeof(void*)); }
  // NOLINTEND(readability-identifier-naming)

  /// A forward reference is not printed within itself, but may be within each other one.
  double size() const { return largest_.size * std::pow(1 + largest_.forward_uses, forward_references_); }

 private:
  template <typename Node>
  static constexpr bool expands_pack =
      std::is_same_v<Node, itanium::ParameterPackExpansion> || std::is_same_v<Node, itanium::FoldExpr> ||
      std::is_same_v<Node, itanium::SizeofParamPackExpr>;

  template <typename Part>
  Cost cost_of(const Part& part) {
    Cost cost;
    if constexpr (std::is_convertible_v<Part, const itanium::Node*>) {
      cost = costs_[part];
    } else if constexpr (std::is_same_v<Part, itanium::NodeArray>) {
      for (const itanium::Node* element : part) cost = cost + costs_[element];
    } else if constexpr (std::is_same_v<Part, std::string_view>) {
      cost.size = static_cast<double>(part.size());
    }
    return cost;
  }

  /// It prints one element at a time.
  Cost cost_of_pack(itanium::NodeArray elements) {
    Cost cost = cost_of(elements);
    cost.size = 1;
    for (const itanium::Node* element : elements) cost.size = std::max(cost.size, costs_[element].size);
    cost.pack_length = std::max(cost.pack_length, static_cast<double>(elements.size()));
    return cost;
  }

  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<const itanium::Node*, Cost> costs_{&arena_};
  Cost largest_;
  double forward_references_ = 0;
};

}  // namespace

bool can_be_demangled(std::string_view name) {
  if (name.size() > longest_mangled) return false;
  if (name.starts_with('.')) name.remove_prefix(1);  // As LLVM does.
  if (name.starts_with("_R")) return rust_name_fits(name, longest_demangled);
  // Each reference ends in an underscore. One to a pack, which starts with J, may multiply the text; any
  // other at most doubles it.
  constexpr std::ptrdiff_t harmless_references = 8;
  if (std::ranges::count(name, '_') <= harmless_references && name.find('J') == std::string_view::npos)
    return true;
  itanium::ManglingParser<Measurer> parser(name.data(), name.data() + name.size());
  parser.parse();
  return parser.ASTAllocator.size() < longest_demangled;
}

}  // namespace tracedec
