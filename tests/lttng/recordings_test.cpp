// Traces that LTTng itself wrote: one that is recorded here, and those from outside.

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include "recorded/recorded.h"

namespace tracedec::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using Counts = std::map<std::string, int>;

Counts calls_in(const std::string& arguments) {
  Counts calls;
  for (const json& row : objects_from("report " + arguments)) {
    if (row["type"] == "row" && row["calls"] != 0) calls[row["name"]] += row["calls"].get<int>();
  }
  return calls;
}

std::string stacks_in(const std::string& arguments) {
  return shell_output(program + "export --to folded -o - " + arguments + " | cut -d' ' -f1 | LC_ALL=C sort");
}

constexpr std::string_view workload = R"(
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>
static jmp_buf back;
void leaf(void) {}
void dive(int depth) { if (depth == 0) longjmp(back, 1); dive(depth - 1); }
void* worker(void* unused) { for (int i = 0; i < 50; i++) leaf(); return unused; }
void in_child(void) { leaf(); }
int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, worker, 0);
  if (!setjmp(back)) dive(2);
  leaf();
  pthread_join(thread, 0);
  void* plugin = dlopen("./plugin.so", RTLD_NOW);
  ((void (*)(void))dlsym(plugin, "plugged"))();
  dlclose(plugin);
  if (fork() == 0) in_child(); else wait(0);
  return 0;
})";

// The daemon's sockets are below LTTNG_HOME, and the client starts no other daemon.
constexpr std::string_view session = R"(
set -e
export HOME=$PWD LTTNG_HOME=$PWD LTTNG_UST_REGISTER_TIMEOUT=30000
ready=
trap 'ready=1' USR1
lttng-sessiond --no-kernel --sig-parent >daemon.log 2>&1 &
daemon=$!
trap 'kill $daemon; wait $daemon' EXIT
for _ in $(seq 600); do [ -z "$ready" ] || break; kill -0 $daemon; sleep 0.05; done
[ -n "$ready" ]
client() { lttng --no-sessiond --group=no-such-group "$@"; }
client create test --output="$PWD/session"
client enable-event -u 'lttng_ust_cyg_profile*,lttng_ust_statedump:*,lttng_ust_lib:*'
client add-context -u -t vpid -t vtid -t procname
client start
LD_PRELOAD=liblttng-ust-cyg-profile.so:liblttng-ust-dl.so:liblttng-ust-fork.so ./program
client rotate
LD_PRELOAD=liblttng-ust-cyg-profile.so:liblttng-ust-dl.so:liblttng-ust-fork.so ./program
client destroy
)";

/// LTTng's client and every traced program would turn to it, whatever LTTNG_HOME says.
bool has_system_daemon() { return shell("ls /var/run/lttng/*sock*").status == 0; }

TEST_CASE("a real session gives the calls that the program made" * doctest::skip(has_system_daemon())) {
  const ScratchFolder folder;
  folder.write("program.c", workload);
  folder.write("plugin.c", "__attribute__((constructor)) void set_up(void) {} void plugged(void) {}");
  folder.write("record.sh", session);
  // Root's daemon would be the system's.
  const bool is_root = geteuid() == 0;
  shell_output(fmt::format(
      "cd {} && gcc -g -finstrument-functions -pthread program.c -o program && "
      "gcc -g -finstrument-functions -shared -fPIC plugin.c -o plugin.so && {} bash record.sh",
      word(folder.path()),
      is_root ? "chown -R 65534:65534 . && setpriv --reuid=65534 --regid=65534 --clear-groups" : ""));

  const std::string input = word(folder / "session");
  CHECK(calls_in(input) == Counts{{"main", 2},
                                  {"worker", 2},
                                  {"leaf", 104},
                                  {"dive", 6},
                                  {"set_up", 2},
                                  {"plugged", 2},
                                  {"in_child", 2}});
  CHECK(shell_output("babeltrace2 " + input + " | grep -c func_entry") == "120\n");
  // The innermost dive has no event after its entry, and so no time.
  CHECK(stacks_in(input) ==
        "main\nmain;dive\nmain;dive;dive\nmain;in_child\nmain;in_child;leaf\nmain;leaf\nmain;plugged\n"
        "main;set_up\nworker\nworker;leaf\n");
  CHECK(run("decode --show none --strict " + input).status == 0);
}

std::string outside(const std::string& name) {
  return fmt::format("{} --debug-dir {}", word(outside_recording("lttng/traces/" + name)),
                     word(outside_recording("lttng/bin")));
}

const Counts all_calls{{"main", 1},  {"fib", 177},        {"inlined_add", 88}, {"worker", 2},
                       {"leaf", 10}, {"plugin_entry", 1}, {"plugin_square", 3}};

TEST_CASE("outside traces have their 282 calls" * doctest::skip(no_outside_recordings())) {
  for (const char* name : {"basic", "fast", "nopie-perpid"}) {
    CAPTURE(name);
    CHECK(calls_in(outside(name)) == all_calls);
  }
}

TEST_CASE("an outside trace with no statedump is named by --image" * doctest::skip(no_outside_recordings())) {
  // By babeltrace2, main is at 0x55d93863737b and plugin_entry at 0x7f2eec519151.
  const std::string input =
      fmt::format("{0} --image {1}/calls@0x55d938636000 --image {1}/libplugin.so@0x7f2eec518000",
                  outside("bare"), word(outside_recording("lttng/bin")));
  CHECK(calls_in(input) == all_calls);
  CHECK(calls_in(outside("bare")).size() == all_calls.size());
  CHECK(!contains(stacks_in(input), ";worker"));
}

TEST_CASE("an outside trace accounts for what was discarded" * doctest::skip(no_outside_recordings())) {
  const json info = json::parse(run("info --format json " + outside("discarded")).out);
  CHECK(info["record_counts"]["lttng_ust_cyg_profile:func_entry"] == 3918);
  CHECK(info["record_counts"]["lttng_ust_cyg_profile:func_exit"] == 3886);

  const ScratchFolder folder;
  CHECK(run("report --strict --summary " + word(folder / "summary") + ' ' + outside("discarded")).status ==
        3);
  const json summary = json::parse(read_file(folder / "summary"));
  CHECK(summary["calls"] == 3918);
  CHECK(summary["discarded_events"] == 32816);
  CHECK(summary["gap_counts"] == json{{"events-discarded", 107}});  // As many as babeltrace2 warns of.
}

TEST_CASE("an outside stream that is cut between packets is known by its index" *
          doctest::skip(no_outside_recordings())) {
  const ScratchFolder folder;
  shell_output(fmt::format("cp -r --no-preserve=mode {}/. {}",
                           word(outside_recording("lttng/traces/discarded")), word(folder.path())));
  fs::resize_file(folder / "ust/uid/65534/64-bit/ch_0", 8192);
  CHECK(contains(run("decode --show calls " + word(folder.path())).out, "file-truncated"));
}

}  // namespace
}  // namespace tracedec::test
