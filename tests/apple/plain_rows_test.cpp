// Rows that are read without expat, against expat.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "formats/xml/parser.h"
#include "support/text.h"

namespace tracedec::test {
namespace {

struct Log final : xml::Parser {
  using Parser::Parser;

  void start(std::string_view name, const xml::Attributes& attributes) override {
    text += fmt::format("[{} at {}", name, offset());
    for (const char** word = attributes.pairs(); *word != nullptr; ++word)
      text += fmt::format(" '{}'", *word);
  }
  void end(std::string_view name, std::string_view before) override {
    text += fmt::format("'{}' {}]", before, name);
  }

  std::string of(std::string_view document) {
    const auto fault = parse(*borrow_memory(bytes_of(document)));
    return fault ? fmt::format("{} {} {} {}", text, fault->offset, fault->cause, fault->is_cut) : text;
  }

  std::string text;
};

const std::string row = "<row><a-1 id=\"1\" ie=\"2 \u00b5s \u2190\">3\n4</a-1><b ref=\"1\"/> <c /></row>";

void compare(const std::string& document) { CHECK(Log("row").of(document) == Log().of(document)); }

TEST_CASE("plain rows read as with expat, whatever byte is changed") {
  REQUIRE(xml::PlainElement().split(row));
  const std::string document = fmt::format("<t>{0}\n{0}{0}</t>", row);
  for (std::size_t at = 0; at < document.size(); ++at) {
    compare(document.substr(0, at));
    compare(std::string(document).erase(at, 1));
    for (const char byte : std::string("<>/&\"'= \t\r]d1\x01\x80\xc2\xed") + '\0')
      compare(std::string(document).replace(at, 1, 1, byte));
  }
}

TEST_CASE("plain rows read as with expat, whatever is around them") {
  for (const char* form : {"<t><!--{0}-->{0}</t>", "<t><![CDATA[{0}]]></t>", "<t><?pi {0}?>{0}</t>", "{0}{0}",
                           "<t/>{0}", "<?xml version='1.0' encoding='ISO-8859-1'?><t>{0}</t>",
                           "<!DOCTYPE t [<!ATTLIST b x CDATA 'y'>]><t>{0}</t>", "<t><row>{0}</row>{0}</t>"})
    compare(fmt::format(fmt::runtime(form), row));
  const std::string many = repeated(row, 3000);
  compare("<t>" + many + "<row>" + std::string(70000, 'x') + "</row>" + many + "</u>");
}

TEST_CASE("a plain row may nest no deeper than any other") {
  const std::string document = "<t><row>" + repeated("<a>", 2000) + repeated("</a>", 2000) + "</row></t>";
  CHECK(contains(Log("row").of(document), "nested too deeply"));
}

}  // namespace
}  // namespace tracedec::test
