#include <filesystem>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "support/files.h"
#include "support/shell.h"
#include "symbolize/program.h"

namespace tracedec::test {
namespace {

namespace fs = std::filesystem;

const std::string demo = testdata("pt-demo/demo");

std::string demo_id() {
  static const std::string id =
      split(shell_output("readelf -n " + word(demo) + " | awk '/Build ID/ { print $3 }'")).at(0);
  return id;
}

std::string by_id(const std::string& folder) {
  return fmt::format("{}/.build-id/{}/{}", folder, demo_id().substr(0, 2), demo_id().substr(2));
}

std::unique_ptr<Program> load(const Sideband& sideband, const std::vector<ImageOption>& images = {},
                              SearchPaths paths = {}) {
  auto program = Program::load(sideband, images, std::move(paths));
  if (!program) FAIL(program.error().message);
  return std::move(*program);
}

/// Every kind of place, empty at first.
struct Places {
  const Image& look_for(const std::string& path, const std::string& build_id) {
    program = load({.mappings = {{.pid = 1, .size = 4096, .path = path, .build_id = build_id}}}, {}, paths);
    return program->image(0);
  }
  std::string put_demo(const std::string& place) const { return folder.write(place, read_file(demo)); }

  ScratchFolder folder;
  SearchPaths paths{
      folder / "symfs", {folder / "first", folder / "second"}, {folder / "cache"}, folder / "here"};
  std::unique_ptr<Program> program;
};

TEST_CASE_FIXTURE(Places, "an image is found in each place, and an earlier place wins") {
  const std::vector<std::string> last_to_first{"here/demo",     by_id("cache") + "/elf", "second/demo",
                                               "first/demo",    "first/opt/demo",        by_id("first"),
                                               "symfs/opt/demo"};
  for (const std::string& place : last_to_first) {
    const std::string file = put_demo(place);
    const Image& image = look_for("/opt/demo", demo_id());
    CHECK(image.found_at == file);
    CHECK(image.bytes.size() == fs::file_size(demo));
  }
}

TEST_CASE_FIXTURE(Places, "the build-id cache may have its old layout, and holds the vDSO") {
  SUBCASE("old layout") {
    const std::string file = put_demo(by_id("cache"));
    CHECK(look_for("/opt/demo", demo_id()).found_at == file);
  }
  SUBCASE("vDSO") {
    const std::string file = put_demo(by_id("cache") + "/vdso");
    CHECK(look_for("[vdso]", demo_id()).found_at == file);
  }
}

TEST_CASE_FIXTURE(Places, "the recorded path counts only without --symfs") {
  CHECK(look_for(demo, demo_id()).bytes.empty());
  paths.symfs.clear();
  CHECK(look_for(demo, demo_id()).found_at == demo);
  CHECK(look_for(demo + " (deleted)", demo_id()).found_at == demo);
}

/// A zip archive whose one member, lib/demo.so, is stored at offset 4096.
std::string archive_of(const std::string& contents) {
  const auto field = [](std::size_t value, std::size_t size) {
    return std::string(reinterpret_cast<const char*>(&value), size);
  };
  const std::string name = "lib/demo.so";
  const std::string sizes = field(contents.size(), 4) + field(contents.size(), 4) + field(name.size(), 2);
  std::string archive = "PK\3\4" + std::string(14, 0) + sizes + field(4096 - 30 - name.size(), 2) + name;
  archive.resize(4096);
  archive += contents;
  const std::string entry = "PK\1\2" + std::string(16, 0) + sizes + std::string(16, 0) + name;
  return archive + entry + "PK\5\6" + field(0, 4) + field(0x10001, 4) + field(entry.size(), 4) +
         field(archive.size(), 4) + field(0, 2);
}

TEST_CASE_FIXTURE(Places, "a library in an APK is found by its name or by its offset") {
  const std::string library = "/app/base.apk!/lib/demo.so";
  const std::string archive = archive_of(read_file(demo));
  folder.write("first/base.apk", archive);
  CHECK(look_for(library, demo_id()).bytes.size() == fs::file_size(demo));
  CHECK(look_for(library, "0123").cause_if_absent == GapCause::wrong_image);
  CHECK(look_for("/app/base.apk!/lib/other.so", "").bytes.empty());

  program =
      load({.mappings = {{.pid = 1, .size = 4096, .file_offset = 8192, .path = "/app/base.apk"}}}, {}, paths);
  CHECK(program->image(0).path == library);
  CHECK(program->image(0).bytes.size() == fs::file_size(demo));
  CHECK(program->space(1, 0).mappings().front().file_offset == 4096);

  folder.write("first/base.apk", archive.substr(0, 5000) + archive.substr(archive.size() - 100));
  CHECK(look_for(library, "").bytes.empty());
}

TEST_CASE_FIXTURE(Places, "a memory dump is opened in the recording's folder, whatever --symfs says") {
  paths.recording_folder = testdata("pt-demo");
  program = load({.mappings = {{.pid = -2, .size = 4096, .path = "demo", .in_place = true}}}, {}, paths);
  CHECK(program->image(0).found_at == demo);
}

TEST_CASE_FIXTURE(Places, "a recorded path cannot climb out of --symfs") {
  put_demo("outside");
  put_demo("symfs/inside");
  CHECK(look_for("/../outside", "").bytes.empty());
  CHECK(!look_for("/../inside", "").bytes.empty());
}

TEST_CASE_FIXTURE(Places, "the recording's folder is trusted only with a build id") {
  put_demo("here/demo");
  CHECK(look_for("/opt/demo", "").bytes.empty());
}

TEST_CASE_FIXTURE(Places, "a file with another build id is refused, and the search goes on") {
  const std::string other = folder.write("symfs/opt/demo", read_file(testdata("pt-percpu/demo32")));
  const Image& image = look_for("/opt/demo", demo_id());
  CHECK(image.bytes.empty());
  CHECK(image.cause_if_absent == GapCause::wrong_image);
  CHECK(image.searched.at(0).starts_with(other + " (has build id "));

  const std::string right = put_demo("second/demo");
  CHECK(look_for("/opt/demo", demo_id()).found_at == right);
}

TEST_CASE_FIXTURE(Places, "a missing image lists each place once, and a FIFO does not block") {
  fs::create_directory(folder / "symfs");
  REQUIRE(mkfifo((folder / "symfs/demo").c_str(), 0600) == 0);
  const Image& image = look_for("/demo", demo_id());
  CHECK(image.cause_if_absent == GapCause::missing_image);
  CHECK(image.searched == std::vector<std::string>{folder / "symfs/demo (not a regular file)",
                                                   folder / by_id("first"), folder / "first/demo",
                                                   folder / by_id("second"), folder / "second/demo",
                                                   folder / (by_id("symfs/.debug") + "/elf"),
                                                   folder / (by_id("cache") + "/elf"), folder / "here/demo"});
}

TEST_CASE_FIXTURE(Places, "a debug file is no code, but names the code of a stripped image") {
  const std::string image = put_demo("symfs/demo");
  shell_output("objcopy --only-keep-debug " + word(image));
  CHECK(look_for("/demo", demo_id()).searched.at(0) == image + " (holds debug information only)");
  CHECK(!Program::load({}, {{.path = image}}, {}));

  const std::string debug_file = read_file(image);
  shell_output("objcopy --strip-all " + word(demo) + ' ' + word(image));
  look_for("/demo", demo_id());
  CHECK(program->function_at(0, 0x1000).coverage != Coverage::named);

  folder.write(by_id("second") + ".debug", debug_file);
  look_for("/demo", demo_id());
  CHECK(program->function_at(0, 0x1000).name == "_start");
}

TEST_CASE("--image maps an ELF file by its segments, and anything else flat") {
  // As "start-end@file offset".
  const auto mapped = [](const ImageOption& option) {
    const auto program = load({}, {option});
    std::string text;
    for (const Mapping& mapping : program->space(unknown_id, 0).mappings()) {
      text += fmt::format("{:x}-{:x}@{:x}", mapping.start, mapping.end, mapping.file_offset);
    }
    return text;
  };
  const std::uint64_t size = std::stoull(
      shell_output("readelf -lW " + word(demo) + " | awk '/LOAD.*R E/ { print $5 }'"), nullptr, 16);
  CHECK(mapped({.path = demo}) == fmt::format("401000-{:x}@1000", 0x401000 + size));
  CHECK(mapped({.path = demo, .address = 0x7000}) == fmt::format("8000-{:x}@1000", 0x8000 + size));
  CHECK(mapped({.path = demo, .offset = 0x1010, .size = 6}) == "401010-401016@1010");
  CHECK(mapped({.path = demo, .offset = 0x1010, .size = 6, .address = 0x50}) == "50-56@1010");

  const std::vector<std::uint8_t> flat(32, 0x90);
  CHECK(mapped({.bytes = flat}) == "0-20@0");
  CHECK(mapped({.bytes = flat, .offset = 8, .size = 999, .address = 0x100}) == "100-118@8");
}

/// Builds side-band records, and asks what is mapped where and when.
struct History {
  void map(Moment moment, std::int32_t pid, std::uint64_t start, const std::string& path) {
    sideband.mappings.push_back({.moment = moment, .pid = pid, .start = start, .size = 0x1000, .path = path});
  }
  void exec(Moment moment, std::int32_t pid) {
    sideband.tasks.push_back({TaskRecord::Kind::exec, moment, pid, pid});
  }
  void fork(Moment moment, std::int32_t parent, std::int32_t pid, std::int32_t tid) {
    sideband.tasks.push_back({TaskRecord::Kind::fork, moment, pid, tid, parent, parent});
  }

  std::string path_at(Moment moment, std::int32_t pid, std::uint64_t address) const {
    const auto program = load(sideband, given);
    const AddressSpace& space = program->space(pid, moment);
    const auto mapping = space.find(address);
    if (!mapping) return "";
    CHECK(space.address_of({.offset = mapping->offset_of(address), .image = mapping->image}) == address);
    return program->image(mapping->image).path;
  }

  Sideband sideband{.timed = true};
  std::vector<ImageOption> given;
};

TEST_CASE_FIXTURE(History, "code that is replaced stays for the time before") {
  map(20, 1, 0x1800, "/new");
  map(10, 1, 0x1000, "/old");
  CHECK(path_at(19, 1, 0x1900) == "/old");
  CHECK(path_at(20, 1, 0x1900) == "/new");
  CHECK(path_at(20, 1, 0x17ff) == "/old");
  CHECK(path_at(20, 2, 0x1900) == "");
  CHECK(load(sideband)->next_change(1, 10) == 20);
  CHECK(!load(sideband)->next_change(1, 20));
}

TEST_CASE_FIXTURE(History, "exec empties a process, but the kernel stays") {
  map(0, unknown_id, 0xf000, "/kernel");
  map(10, 1, 0x1000, "/shell");
  exec(20, 1);
  map(21, 1, 0x5000, "/program");
  CHECK(path_at(19, 1, 0x1000) == "/shell");
  CHECK(path_at(19, 1, 0x5000) == "");
  CHECK(path_at(30, 1, 0x1000) == "");
  CHECK(path_at(30, 1, 0x5000) == "/program");
  CHECK(path_at(30, 1, 0xf000) == "/kernel");
  CHECK(path_at(30, 7, 0xf000) == "/kernel");
}

TEST_CASE_FIXTURE(History, "a child starts with its parent's code and then goes its own way") {
  map(10, 1, 0x1000, "/parent");
  fork(20, 1, 2, 2);
  fork(21, 1, 1, 3);
  map(30, 2, 0x5000, "/child's");
  map(40, 1, 0x1000, "/parent's next");
  CHECK(path_at(25, 1, 0x1000) == "/parent");
  CHECK(path_at(50, 2, 0x1000) == "/parent");
  CHECK(path_at(50, 2, 0x5000) == "/child's");
  CHECK(path_at(50, 1, 0x5000) == "");
}

TEST_CASE_FIXTURE(History, "a pid that is used again has nothing of the process that had it") {
  map(10, 1, 0x1000, "/parent");
  map(10, 2, 0x5000, "/dead");
  fork(20, 1, 2, 2);
  CHECK(path_at(15, 2, 0x5000) == "/dead");
  CHECK(path_at(25, 2, 0x5000) == "");
}

TEST_CASE_FIXTURE(History, "a file that is mapped twice has blocks at both addresses") {
  map(10, 1, 0x1000, "/twice");
  map(20, 1, 0x5000, "/twice");
  CHECK(path_at(30, 1, 0x1010) == "/twice");
  CHECK(path_at(30, 1, 0x5010) == "/twice");
  CHECK(load(sideband)->images().size() == 1);
}

TEST_CASE_FIXTURE(History, "a given image lies over what was recorded") {
  map(10, 1, 0x401000, "/recorded");
  given.push_back({.path = demo});
  CHECK(path_at(30, 1, 0x401000) == demo);
  CHECK(path_at(30, 1, 0x401fff) == "/recorded");
}

}  // namespace
}  // namespace tracedec::test
