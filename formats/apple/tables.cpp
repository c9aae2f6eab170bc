#include "formats/apple/tables.h"

#include <unordered_map>

#include <fmt/core.h>

#include "formats/apple/elements.h"

namespace tracedec::apple {
namespace {

using Kind = Cell::Kind;

constexpr std::uint64_t no_id = ~std::uint64_t{0};

std::uint64_t id_in(const char* text) {
  std::uint64_t id = 0;
  const char* at = text;
  for (; *at >= '0' && *at <= '9'; ++at) id = id * 10 + static_cast<std::uint64_t>(*at - '0');
  // xctrace writes only numbers, but any word serves.
  return *at == '\0' ? id : std::hash<std::string_view>()(text) | std::uint64_t{1} << 63;
}

/// Any id may be used again, so all are kept. As xctrace counts them up, that takes eight bytes for each.
class Ids {
 public:
  void define(std::uint64_t id, const Cell& cell) {
    // Pages are only made while they are at least half full.
    if (id / page_size >= pages_.size() && id / 2 <= count_ + page_size) pages_.resize(id / page_size + 1);
    ++count_;
    const bool has_page = id / page_size < pages_.size();
    const bool fits = has_page && cell.value >> (64 - kind_bits) == 0 && !cell.is(Kind::undefined);
    if (!fits) scattered_[id] = cell;
    if (!has_page) return;
    std::unique_ptr<Page>& page = pages_[id / page_size];
    if (!page) page = std::make_unique<Page>();
    (*page)[id % page_size] = fits ? cell.value << kind_bits | static_cast<std::uint8_t>(cell.kind) : 0;
  }

  void prefetch(std::uint64_t id) const { __builtin_prefetch(word_of(id)); }

  Cell find(std::uint64_t id) const {
    if (const std::uint64_t* word = word_of(id); word != nullptr && *word != 0)
      return {*word >> kind_bits, static_cast<Kind>(static_cast<std::uint8_t>(*word))};
    const auto found = scattered_.find(id);
    return found != scattered_.end() ? found->second : Cell{0, Kind::undefined};
  }

 private:
  static constexpr std::size_t page_size = 4096;
  static constexpr unsigned kind_bits = 8;
  using Page = std::array<std::uint64_t, page_size>;

  const std::uint64_t* word_of(std::uint64_t id) const {
    const Page* page = id / page_size < pages_.size() ? pages_[id / page_size].get() : nullptr;
    return page != nullptr ? &(*page)[id % page_size] : nullptr;
  }

  std::vector<std::unique_ptr<Page>> pages_;
  std::unordered_map<std::uint64_t, Cell> scattered_;
  std::uint64_t count_ = 0;
};

/// The number in `STEP[3]` or `STEP[@number="3"]`.
std::uint32_t index_in(std::string_view xpath, std::string_view step) {
  const std::size_t at = xpath.find(step);
  if (at == std::string_view::npos) return 0;
  xpath.remove_prefix(at + step.size());
  if (xpath.starts_with("@number=")) xpath.remove_prefix(std::min(xpath.size(), sizeof "@number="));
  std::uint32_t index = 0;
  std::from_chars(xpath.data(), xpath.data() + xpath.size(), index);
  return index;
}

/// Where reading can go on after damage, with the tags that are open there.
struct Restart {
  std::uint64_t offset = 0;
  std::string_view opening{};
};

std::optional<Restart> find_restart(const File& file, std::uint64_t from) {
  constexpr auto marks =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"<row>", "<trace-query-result><node>"},
                                                                    {"<node", "<trace-query-result>"},
                                                                    {"<trace-query-result", ""}});
  constexpr std::size_t piece = 4096;
  std::array<std::uint8_t, piece + 32> buffer{};
  for (; from < file.size(); from += piece) {
    const std::string_view text(reinterpret_cast<const char*>(buffer.data()), file.read(from, buffer));
    for (std::size_t at = text.find('<'); at < piece; at = text.find('<', at + 1)) {
      for (const auto& [mark, opening] : marks) {
        if (text.substr(at).starts_with(mark)) return Restart{from + at, opening};
      }
    }
  }
  return std::nullopt;
}

class TableParser final : xml::Parser {
 public:
  TableParser(Values& values, TableVisitor& visitor)
      : xml::Parser("row"), values_(values), visitor_(visitor) {}

  void read(const File& file) {
    for (Restart from;;) {
      open_.clear();
      cells_.clear();
      depth_ = 0;
      has_ended_root_ = false;
      resumed_depth_ = static_cast<std::size_t>(std::ranges::count(from.opening, '<'));
      const auto fault = parse_from(file, from.offset, from.opening);
      if (!fault) return;
      // Several exports in one file.
      if (has_ended_root_ && fault->offset > from.offset) {
        from = {fault->offset};
        continue;
      }
      visitor_.loss({.cause = fault->gap_cause(),
                     .input_offset = open_.empty() ? fault->offset : row_offset_,
                     .detail = fault->is_cut ? "the XML ends early; export the table again"
                                             : fmt::format("damaged XML ({})", fault->cause)});
      if (fault->is_cut || fault->declares_entity || !visitor_.is_open()) return;
      const auto next = find_restart(file, std::max(fault->offset, from.offset + 1));
      if (!next) return;
      from = *next;
    }
  }

 private:
  struct Open {
    Element element{};
    std::uint64_t id = no_id;
    std::uint32_t first_child = 0;
    bool is_reference = false;
  };

  void start(std::string_view name, const xml::Attributes& attributes) override {
    if (open_.empty()) return start_outside_row(tag_of(name), attributes);
    Open& open = open_.emplace_back();
    open.first_child = static_cast<std::uint32_t>(cells_.size());
    for (const char** pair = attributes.pairs(); *pair != nullptr; pair += 2) {
      const char* key = pair[0];
      open.is_reference = key[0] == 'r' && key[1] == 'e' && key[2] == 'f' && key[3] == '\0';
      if (!open.is_reference && (key[0] != 'i' || key[1] != 'd' || key[2] != '\0')) continue;
      open.id = id_in(pair[1]);
      break;
    }
    if (!open.is_reference) open.element = begin_element(tag_of(name), attributes, values_);
  }

  void end(std::string_view name, std::string_view text) override {
    if (open_.empty()) return end_outside_row(tag_of(name), text);
    if (open_.size() == 1) return end_row();
    const Open& open = open_.back();
    Cell cell{open.id, Kind::reference};
    if (open.is_reference) {
      // The ids outgrow the caches, so each is fetched while its siblings are parsed.
      ids_.prefetch(open.id);
    } else {
      cell = end_element(open.element, text, resolve_from(open.first_child), values_);
      if (open.id != no_id) ids_.define(open.id, cell);
    }
    cells_.resize(open.first_child + 1);
    cells_.back().value = cell.value;
    cells_.back().kind = cell.kind;
    open_.pop_back();
  }

  std::span<const Cell> resolve_from(std::size_t first) {
    const std::span<Cell> cells = std::span(cells_).subspan(first);
    for (Cell& cell : cells) {
      if (cell.is(Kind::reference)) cell = ids_.find(cell.value);
    }
    return cells;
  }

  void start_outside_row(Tag tag, const xml::Attributes& attributes) {
    if (tag == Tag::row) {
      row_offset_ = offset();
      open_.emplace_back();
      return;
    }
    if (++depth_ <= resumed_depth_) return;
    if (depth_ == 1) ids_ = {};
    if (tag == Tag::node) {
      // One without a schema has that of the node before it.
      table_.run = index_in(attributes["xpath"], "/run[");
      table_.position = index_in(attributes["xpath"], "/table[");
      is_wanted_.reset();
    } else if (tag == Tag::schema) {
      table_.schema = attributes["name"];
      table_.mnemonics.clear();
      is_wanted_.reset();
    }
  }

  void end_outside_row(Tag tag, std::string_view text) {
    if (tag == Tag::mnemonic) table_.mnemonics.emplace_back(text);
    if (tag == Tag::schema) announce();
    has_ended_root_ = --depth_ == 0;
    resumed_depth_ = std::min(resumed_depth_, depth_);
  }

  bool announce() {
    if (!is_wanted_) is_wanted_ = visitor_.table(table_);
    return *is_wanted_;
  }

  void end_row() {
    if (announce()) deliver_row();
    cells_.clear();
    open_.clear();
    if (!visitor_.is_open()) stop();
  }

  void deliver_row() {
    if (cells_.size() != table_.mnemonics.size()) return lose_row("a row does not have its table's columns");
    if (std::ranges::count(resolve_from(0), Kind::undefined, &Cell::kind) != 0)
      return lose_row("a row refers to a value that is damaged or not in the file");
    cells_.emplace_back();
    if (!visitor_.row(cells_, row_offset_)) lose_row("a row has a value that does not suit its column");
  }

  void lose_row(const char* why) {
    visitor_.loss({.cause = GapCause::file_damaged, .input_offset = row_offset_, .detail = why});
  }

  Values& values_;
  TableVisitor& visitor_;
  Ids ids_;
  Table table_;
  std::optional<bool> is_wanted_;
  std::size_t depth_ = 0;          // Outside the row.
  std::size_t resumed_depth_ = 0;  // How many of those tags stand for ones before the damage.
  bool has_ended_root_ = false;
  std::uint64_t row_offset_ = 0;
  std::vector<Open> open_;   // The row and the elements in it.
  std::vector<Cell> cells_;  // Their children so far.
};

}  // namespace

void read_tables(const File& file, Values& values, TableVisitor& visitor) {
  TableParser(values, visitor).read(file);
}

std::string left_out(std::string_view schema, std::string_view in_favour_of) {
  if (!is_known(schema)) return fmt::format("the {} table is left out, as its schema is not known", schema);
  return fmt::format("the {} table is left out in favour of {}; to read it, export it alone", schema,
                     in_favour_of);
}

}  // namespace tracedec::apple
