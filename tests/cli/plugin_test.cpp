#include <doctest/doctest.h>
#include <fmt/core.h>

#include "plugin/toy.h"
#include "support/program.h"

namespace tracedec::test {
namespace {

const std::string plugin =
    " --plugin " + word(std::filesystem::path(program_path()).parent_path() / "tests/toy-plugin.so") + ' ';

TEST_CASE("a plug-in's stage gets all of the flow once, however often a command decodes") {
  for (const std::string command :
       {"decode --show none", "decode --last 3", "inline-synth", "report --html /dev/null",
        "export --to perfetto", "report --function demo::collatz_peak --slowest 1", "export --to counts"}) {
    CAPTURE(command);
    const Finished finished = run(fmt::format("{} -q{}{}", command, plugin, recording("pt-demo")));
    CHECK(finished.status == 0);
    CHECK(finished.err == "the plug-in saw 124244 instructions\n");
  }
}

TEST_CASE("a plug-in's format, decoder and writer serve the commands") {
  const ScratchFolder folder;
  const std::string code = folder.write("code", toy::code);
  const std::string input = word(folder.write("input", "TOY" + code + "\nxSYNC1000nt\n"));
  CHECK(run("decode --show insns --fields tid,ip" + plugin + input).out ==
        "8\t1000\n8\t1002\n8\t1004\n8\t1005\n");
  CHECK(run("export --to outline" + plugin + input).out == "0 4 end");
  CHECK(contains(run("info" + plugin + input).out, "letters"));
  CHECK(contains(run("packets" + plugin + input).out, "segment"));
  const std::string bare = word(folder.write("bare", "SYNC1004t")) + " --image " + word(code + "@1000");
  CHECK(run("export --raw letters --to outline" + plugin + bare).out == "4 end");

  CHECK(run("export --to outline " + input).status == 2);
  CHECK(run("decode --raw letters " + bare).status == 2);
  CHECK(contains(run("export --to morse" + plugin + input).err, "counts, outline"));
}

TEST_CASE("a plug-in that cannot serve is named, with the cause") {
  const ScratchFolder folder;
  shell_output("gcc -shared -xc /dev/null -o " + word(folder / "empty.so"));
  for (const auto& [name, cause] : {std::pair("absent.so", "absent.so: cannot load"),
                                    std::pair("empty.so", "empty.so: has no function tracedec_plugin")}) {
    const Finished finished =
        shell("cd " + word(folder.path()) + ';' + program + "decode --plugin " + name + recording("pt-demo"));
    CHECK(finished.status == 1);
    CHECK(contains(finished.err, cause));
  }
  CHECK(
      contains(run("report" + plugin + word(testdata("stored/counts-1.counts"))).err, "stage gets no flow"));
}

}  // namespace
}  // namespace tracedec::test
