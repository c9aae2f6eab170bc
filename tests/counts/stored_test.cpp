// Files that users keep: those of each released version, and damaged ones.

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "formats/documents/json.h"
#include "support/truth.h"
#include "workbench.h"

namespace tracedec::test {
namespace {

const std::string stored = ' ' + word(testdata("stored/counts-1.counts")) + ' ';
const std::string images =
    fmt::format(" --debug-dir {} --debug-dir {} ", word(testdata("pt-demo")), word(testdata("etm-demo")));

TEST_CASE_FIXTURE(Workbench, "counts of version 1 open") {
  for (const auto& [name, binary] : {std::pair("pt-lossy", "demo"), std::pair("etm-demo", "demo-arm64")}) {
    const std::string rows = own_columns(stored + images);
    for (const std::string& row : split(output(
             "tracedec report --by line --format jsonl" + recording(name) +
             "| jq -c 'select(.self_instructions > 0) | [.name, .image, .file, .line, .self_instructions]'")))
      CHECK_MESSAGE(contains(rows, row.substr(0, row.size() - 1) + ','), row);
    const std::string command = fmt::format("tracedec export --to llvm-profgen --binary {}", binary);
    CHECK(output(fmt::format("{}{}{}", command, stored, images)) == output(command + recording(name)));
  }
  const auto truth = truth_of("pt-lossy");
  CHECK(output("tracedec merge -o again --summary -" + stored + "| jq '.gaps | length'") ==
        fmt::format("{}\n", truth["threads"][0]["losses"].size()));
  CHECK(own_columns("again" + images) == own_columns(stored + images));
}

TEST_CASE_FIXTURE(Workbench, "a summary of schema 1 is read whole, and its keys are still written") {
  const std::string text = read_file(testdata("stored/summary-1.json"));
  const nlohmann::json old = nlohmann::json::parse(text).flatten();
  const auto read = json::read_summary(text);
  REQUIRE(read);
  const nlohmann::json again = nlohmann::json::parse(json::summary(*read)).flatten();
  const nlohmann::json now =
      nlohmann::json::parse(output("tracedec report -o /dev/null --summary -" + recording("pt-lossy")))
          .flatten();
  for (const auto& item : old.items()) {
    CAPTURE(item.key());
    CHECK(again.at(item.key()) == item.value());
    CHECK(now.at(item.key()).type() == item.value().type());
  }
}

TEST_CASE_FIXTURE(Workbench, "zstd and protoc read counts as the manual says") {
  const std::string text =
      output(fmt::format("tracedec export --to counts {} | tail -c +13 | zstd -d | protoc "
                         "--decode=tracedec.Counts -I {} counts.proto",
                         recording("pt-demo"), word(testdata("../docs"))));
  CHECK(contains(text,
                 output("readelf -n " + word(testdata("pt-demo/demo")) + " | awk '/Build ID/ {printf $3}'")));
  folder.write("text", text);
  // Fields that the schema lacks would show by number.
  CHECK(attempt("grep -E '^ *[0-9]+[: ]' text").status == 1);
  CHECK(output("awk '/ blocks \\{/ {n = 0} /executions:/ {n = $2} /lengths:/ "
               "{gsub(/\\\\[0-7][0-7][0-7]|\\\\./, \"x\"); "
               "sum += n * (length($2) - 2)} END {print sum}' text") == "124244\n");
}

TEST_CASE_FIXTURE(Workbench, "counts that are cut, changed or too new are refused") {
  const std::string whole = read_file(testdata("stored/counts-1.counts"));
  const auto complaint = [&](const std::string& contents) {
    folder.write("bad", contents);
    const Finished finished = attempt("tracedec merge bad -o out");
    CHECK(finished.status == 1);
    return finished.err;
  };
  for (const std::size_t size : {std::size_t{8}, std::size_t{14}, whole.size() / 2, whole.size() - 1})
    CHECK(contains(complaint(whole.substr(0, size)), "bad: this counts file is cut or damaged"));
  std::string changed = whole;
  changed[whole.size() / 2] ^= 1;
  CHECK(contains(complaint(changed), "cut or damaged"));
  CHECK(contains(complaint(whole + whole), "cut or damaged"));
  CHECK(contains(complaint(std::string(whole).replace(8, 1, "\2")), "version 2"));
}

TEST_CASE_FIXTURE(Workbench, "counts are packed with their images, and a pack serves as their images") {
  const std::string expected = own_columns(stored + images);
  output("tracedec pack -o pack" + stored + images);
  CHECK(own_columns("pack") == expected);
  CHECK(own_columns(stored + "--debug-dir pack") == expected);
  CHECK(own_columns(stored) != expected);
  CHECK(output("tracedec info --format json" + stored + images + "| jq -c '[.format, (.images | length)]'") ==
        "[\"counts\",2]\n");
}

}  // namespace
}  // namespace tracedec::test
