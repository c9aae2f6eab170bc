// The two forms for scripts. Both are lists of fields, and differ in how a value is spelt.

#include <algorithm>

#include <fmt/core.h>

#include "formats/documents/json.h"
#include "formats/documents/readable.h"
#include "formats/listing/form.h"
#include "formats/text/text.h"

namespace tracedec::listing {
namespace {

class FieldForm : public Form {
 public:
  explicit FieldForm(std::vector<Field> fields) : fields_(std::move(fields)) {}

  std::string batch_field(Field field, const Batch& batch) const override {
    const auto id = [&](std::optional<std::int32_t> value) {
      return value ? std::to_string(*value) : unknown();
    };
    switch (field) {
      case Field::time: return batch.time_ns ? time(*batch.time_ns) : unknown();
      case Field::cpu: return id(batch.cpu);
      case Field::pid: return id(batch.pid);
      case Field::tid: return id(batch.tid);
      default: return name_or_unknown(batch.comm);
    }
  }

  bool shows(Field field) const override { return std::ranges::find(fields_, field) != fields_.end(); }

 protected:
  virtual std::string unknown() const = 0;
  virtual std::string time(std::uint64_t time_ns) const = 0;
  virtual std::string address(std::uint64_t value) const = 0;
  virtual std::string name(std::string_view text) const = 0;

  const std::vector<Field>& fields() const { return fields_; }

  void add_value(Field field, const Row& row, const Namer& namer, Template& lines) const {
    const auto address_or_unknown = [&](std::uint64_t value) {
      return value != no_address ? address(value) : unknown();
    };
    switch (field) {
      case Field::ip: lines.text += address_or_unknown(row.ip); break;
      case Field::to: lines.text += address_or_unknown(row.to); break;
      case Field::kind: lines.text += name_or_unknown(row.kind); break;
      case Field::sym:
        lines.text += name_or_unknown(namer.place(row.ip).symbol.value_or(Symbol{}).name);
        break;
      case Field::image: lines.text += name_or_unknown(namer.place(row.ip).image); break;
      case Field::insn: lines.text += name_or_unknown(namer.instruction(row)); break;
      default: lines.add_hole(field);
    }
  }

 private:
  std::string name_or_unknown(std::string_view text) const { return text.empty() ? unknown() : name(text); }

  std::vector<Field> fields_;
};

class ColumnForm final : public FieldForm {
 public:
  using FieldForm::FieldForm;

  void add_row(const Row& row, const Namer& namer, Template& lines) const override {
    for (const Field field : fields()) {
      add_value(field, row, namer, lines);
      lines.text += '\t';
    }
    lines.text.back() = '\n';
  }

  std::string gap_line(const Gap& gap) const override { return readable::gap_line(gap, false); }
  bool marks_events() const override { return shows(Field::kind); }

 private:
  std::string unknown() const override { return "-"; }
  std::string time(std::uint64_t time_ns) const override { return text::seconds(time_ns); }
  std::string address(std::uint64_t value) const override { return fmt::format("{:x}", value); }
  std::string name(std::string_view text) const override { return text::printable(text); }
};

class JsonForm final : public FieldForm {
 public:
  using FieldForm::FieldForm;

  void add_row(const Row& row, const Namer& namer, Template& lines) const override {
    lines.text += fmt::format(R"({{"type":"{}")", row.type);
    for (const Field field : fields()) {
      lines.text += fmt::format(R"(,"{}":)", field_names[static_cast<std::size_t>(field)]);
      add_value(field, row, namer, lines);
    }
    if (row.last != no_address) {
      lines.text += fmt::format(R"(,"last":{},"instructions":{})", address(row.last), row.instructions);
    }
    if (row.channel) lines.text += fmt::format(R"(,"channel":{})", *row.channel);
    if (row.payload) lines.text += R"(,"payload":)" + address(*row.payload);
    lines.text += "}\n";
  }

  std::string gap_line(const Gap& gap) const override { return json::gap_line(gap); }

 private:
  std::string unknown() const override { return "null"; }
  std::string time(std::uint64_t time_ns) const override { return std::to_string(time_ns); }
  std::string address(std::uint64_t value) const override { return fmt::format(R"("{:#x}")", value); }
  std::string name(std::string_view text) const override { return json::quoted(text); }
};

}  // namespace

std::unique_ptr<Form> make_column_form(std::vector<Field> fields) {
  return std::make_unique<ColumnForm>(std::move(fields));
}

std::unique_ptr<Form> make_json_form(std::vector<Field> fields) {
  if (fields.empty()) {
    for (std::size_t i = 0; i < field_names.size(); ++i) fields.push_back(static_cast<Field>(i));
  }
  return std::make_unique<JsonForm>(std::move(fields));
}

}  // namespace tracedec::listing
