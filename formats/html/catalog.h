#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "formats/html/page.h"
#include "formats/html/values.h"

namespace tracedec::html {

/// Numbers the functions that the page has room for, the most important first. Functions of one name in one
/// image share a number, by which all parts of the page refer to them.
class Catalog {
 public:
  using Number = std::uint32_t;

  Catalog(const Contents& contents, const Scales& scales);

  std::size_t size() const { return entries_.size(); }
  std::optional<Number> find(const Origin* origin) const;
  std::optional<Number> find(const Report::Row& row) const;

  std::string functions_json() const { return array_of(entries_); }
  std::string images_json() const { return array_of(images_); }
  /// The rows of the functions that have a number, and a count of the others.
  std::string table_json(const Report& report) const;

 private:
  using Name = std::pair<std::string_view, std::string_view>;  // With the image.

  void choose(const Contents& contents);
  void link(const Contents& contents);

  const Scales& scales_;
  std::vector<std::string> entries_;
  std::vector<std::string> images_;
  std::map<Name, Number> by_name_;
  std::unordered_map<const Origin*, Number> by_origin_;
};

}  // namespace tracedec::html
