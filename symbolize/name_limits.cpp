#include "symbolize/name_limits.h"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include <llvm/Demangle/ItaniumDemangle.h>

namespace tracedec {
namespace {

namespace itanium = llvm::itanium_demangle;

constexpr std::size_t longest_mangled = 8 * 1024;
constexpr std::size_t longest_demangled = 1 << 20;

/// Makes the parser's nodes, and adds up about how long each would be as text. A name can refer back to its
/// own parts, and so double with every few bytes.
class Measurer {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the parser's names
  template <typename Node, typename... Parts>
  Node* makeNode(Parts&&... parts) {
    const std::size_t size = std::min((std::size_t{1} + ... + size_of(parts)), longest_demangled);
    is_too_long = is_too_long || size == longest_demangled;
    Node* node = new (arena_.allocate(sizeof(Node))) Node(std::forward<Parts>(parts)...);
    sizes_[node] = size;
    return node;
  }
  void* allocateNodeArray(std::size_t count) { return arena_.allocate((count + 1) * sizeof(void*)); }
  // NOLINTEND(readability-identifier-naming)

  bool is_too_long = false;

 private:
  template <typename Part>
  std::size_t size_of(const Part& part) {
    std::size_t size = 0;
    if constexpr (std::is_convertible_v<Part, const itanium::Node*>) {
      size = sizes_[part];
    } else if constexpr (std::is_same_v<Part, itanium::NodeArray>) {
      for (const itanium::Node* element : part) size += sizes_[element];
    } else if constexpr (std::is_same_v<Part, std::string_view>) {
      size = part.size();
    }
    return size;
  }

  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<const itanium::Node*, std::size_t> sizes_{&arena_};
};

}  // namespace

bool can_be_demangled(std::string_view name) {
  // Each reference back ends in an underscore, and at most doubles the text.
  constexpr std::ptrdiff_t harmless_references = 8;
  if (name.size() > longest_mangled) return false;
  if (std::ranges::count(name, '_') <= harmless_references) return true;
  itanium::ManglingParser<Measurer> parser(name.data(), name.data() + name.size());
  parser.parse();
  return !parser.ASTAllocator.is_too_long;
}

}  // namespace tracedec
