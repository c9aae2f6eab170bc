#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tracedec::xml {

/// Splits an element into its tags several times faster than expat, if it is as plain as programs write them:
/// well-formed UTF-8 with no references, comments or the like, and nothing that XML would normalise.
class PlainElement {
 public:
  struct Tag {
    std::string_view name;
    std::string_view text;  ///< Between the last tag and this one.
    std::uint32_t offset;
    std::uint32_t first_attribute;
    bool starts;
    bool ends;
  };

  /// False unless the text is one plain element.
  bool split(std::string_view text);

  const std::vector<Tag>& tags() const { return tags_; }
  /// As `Attributes` takes them.
  const char** attributes_of(const Tag& tag) { return &attributes_[tag.first_attribute]; }

 private:
  /// Returns what follows them, or null.
  char* read_attributes(char* at);

  std::string copy_;  // With a 0 after each name and value of an attribute.
  std::vector<Tag> tags_;
  std::vector<const char*> attributes_;
  std::vector<std::string_view> open_;
};

}  // namespace tracedec::xml
