"""Runs the manual's commands, compares the output that it shows, and follows its links.

TRACEDEC_BUILD names the build folder, which has the specimens.
"""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from manual import PAGES, ROOT, anchors, commands, links

BUILD = Path(os.environ["TRACEDEC_BUILD"])
DEMO = ROOT / "testdata/pt-demo"
SPECIMENS = BUILD / "specimens"

NOT_RUN = {
    "needs trace hardware, a Mac or OProfile": r"perf record|xctrace|operf|opreport",
    "opens a window or a server": r"go tool pprof|kcachegrind",
    "builds or installs the project": r"\./dev (test|package)|sudo apt|ninja|cmake --preset|TRACEDEC_FIGURES",
    "needs a failure of a fuzz target": r"LSAN_OPTIONS",
    "the tests of LTTng, Dask and feedback do it": r"cc |lttng|LD_PRELOAD|dask|llvm-profgen|clang",
}

# The manual's words, and those that fit here.
RESPELT = {
    "./dev run": "tracedec",
    "--function serve": "--function median",
    "--binary app": "--binary demo",
    "--scheduler-file cluster.json": "",
    "/shared/symbols": ".",
    "@0x555555554000": "@0x400000",
    "/tmp/examples": "examples-build",
}

# The files that the manual supposes its reader to have.
STAND_INS = {
    "perf.data": DEMO / "perf.data",
    "demo": DEMO / "demo",
    "sysroot": DEMO,
    "others/one.counts": ROOT / "testdata/stored/counts-1.counts",
    "trace.pt": SPECIMENS / "raw-pt/trace",
    "program": SPECIMENS / "raw-pt/demo",
    "etb.bin": SPECIMENS / "raw-etm4/trace",
    "firmware.elf": SPECIMENS / "raw-etm4/demo",
    "snapshot": SPECIMENS / "snapshot",
    "vmlinux": SPECIMENS / "raw-etm4/demo",
    "App.trace": SPECIMENS / "bundle-new/a.trace",
    "dSYMs": DEMO,
    "calls.xml": SPECIMENS / "xctrace-intervals/table.xml",
    "session": SPECIMENS / "lttng",
    "oprofile_data": SPECIMENS / "oprofile/oprofile_data",
    "report.xml": SPECIMENS / "opreport/report.xml",
    "errors.txt": SPECIMENS / "log/log",
}


def furnish(folder):
    for name, source in STAND_INS.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)
    for name in ["testdata", "docs", "examples"]:
        (folder / name).symlink_to(ROOT / name)
    (folder / "build").symlink_to(BUILD)
    (folder / "bin").mkdir()
    (folder / "bin/tracedec").symlink_to(BUILD / "tracedec")
    (folder / "bin/tracedec-fleet").symlink_to(ROOT / "fleet/tracedec_fleet.py")
    (folder / "recordings.txt").write_text("perf.data\n")


def runnable(text):
    for word, here in RESPELT.items():
        text = text.replace(word, here)
    parts = [part for part in text.split(" && ") if not any(re.match(start, part) for start in NOT_RUN.values())]
    return " && ".join(parts)


def pattern_of(shown):
    """A line of three dots stands for any number of lines."""
    return "".join(r"(?:.*\n)*?" if line == "..." else re.escape(line) + r"\n" for line in shown)


class ManualTest(unittest.TestCase):
    def test_commands_succeed_and_print_what_is_shown(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        furnish(folder)
        environment = os.environ | {
            "HOME": str(folder),
            "PATH": f"{folder}/bin:/usr/bin:{os.environ['PATH']}",
            "CMAKE_PREFIX_PATH": str(folder / ".local"),
        }
        compared = 0
        for page in PAGES:
            for command in commands(page):
                with self.subTest(page=page.name, command=command.text):
                    shell = ["bash", "-o", "pipefail", "-c", f"exec 2>&1; {runnable(command.text)}"]
                    done = subprocess.run(
                        shell, cwd=folder, env=environment, input="", capture_output=True, text=True, errors="replace"
                    )
                    self.assertEqual(done.returncode, 0, done.stdout[-2000:])
                    # Other output is of recordings that are not here.
                    if command.shown and "testdata/" in command.text:
                        self.assertTrue(re.match(pattern_of(command.shown), done.stdout), done.stdout[:2000])
                        compared += 1
        self.assertGreater(compared, 0)

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for target, anchor in links(page):
                with self.subTest(page=page.name, target=target.name, anchor=anchor):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_readme_lists_every_page(self):
        self.assertLessEqual(set(PAGES[1:]), {target for target, _ in links(PAGES[0])})


if __name__ == "__main__":
    unittest.main()
