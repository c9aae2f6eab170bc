"""The Dask driver, on a real scheduler and two worker processes. TRACEDEC names the program."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ["TRACEDEC"]
DRIVER = [sys.executable, str(ROOT / "fleet/tracedec_fleet.py")]
NAMES = ["pt-demo", "pt-lossy", "pt-percpu", "etm-demo"]
SHARDS = 10


def wait_for(path):
    deadline = time.monotonic() + 120
    while not (path.exists() and path.read_text().strip()):
        assert time.monotonic() < deadline, f"{path} did not appear"
        time.sleep(0.05)


class FleetTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in NAMES:
            shutil.copytree(ROOT / "testdata" / name, self.folder / name)

    def start(self, command, **options):
        process = self.enterContext(subprocess.Popen(command, cwd=self.folder, **options))
        self.addCleanup(process.kill)
        return process

    def start_cluster(self):
        log = self.enterContext((self.folder / "cluster.log").open("w"))
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        common = [*loopback, "--scheduler-file", "scheduler.json"]
        self.start(["/usr/bin/dask", "scheduler", "--port", "0", *common], stderr=log)
        wait_for(self.folder / "scheduler.json")
        worker = ["/usr/bin/dask", "worker", "--no-nanny", "--nthreads", "1", "--local-directory", "scratch", *common]
        return [self.start(worker, stderr=log) for _ in range(2)]

    def wrapper(self, script):
        """A program that logs each call with its caller's pid, runs the script, and then is tracedec."""
        path = self.folder / "wrapper"
        path.write_text(f'#!/bin/bash\necho "$PPID $*" >>calls\n{script}\nexec "{PROGRAM}" "$@"\n')
        path.chmod(0o755)
        return ["--program", str(path)]

    def drive(self, *arguments):
        command = [*DRIVER, "-o", "out", *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=300)

    def tracedec(self, *arguments):
        return subprocess.run([PROGRAM, *arguments, "-q"], cwd=self.folder, stdout=subprocess.PIPE, check=True).stdout

    def local_result(self, names, shards):
        parts = {f"{name}.{k}": (name, f"{k}/{shards}") for name in names for k in range(1, shards + 1)}
        for part, (name, shard) in parts.items():
            self.tracedec("export", name, "--to", "counts", "--shard", shard, "-o", part)
        return self.tracedec("merge", *parts, "-o", "-")

    def test_a_lost_worker_changes_nothing(self):
        workers = self.start_cluster()
        # Once both workers have results, one stays in a task for as long as it lives.
        program = self.wrapper(
            "if (($(wc -l <calls) > 10)) && [[ $1 == export ]]; then\n"
            '  if (($(cut -d" " -f1 calls | sort -u | wc -l) < 2)); then sleep 1\n'
            '  elif (($(grep -c "^$PPID " calls) > 3)) && mkdir held 2>/dev/null; then\n'
            "    echo $PPID >victim; tail --pid=$PPID -f /dev/null; exit 1\n"
            "  fi\n"
            "fi"
        )
        arguments = [*NAMES, "--scheduler-file", "scheduler.json", "--shards", str(SHARDS), *program, "-o", "out"]
        driver = self.start([*DRIVER, *arguments], stderr=subprocess.PIPE, text=True)
        wait_for(self.folder / "victim")
        (victim,) = (worker for worker in workers if worker.pid == int((self.folder / "victim").read_text()))
        self.assertIsNone(driver.poll())
        victim.send_signal(signal.SIGKILL)
        victim.wait()

        messages = driver.communicate(timeout=300)[1]
        self.assertEqual(driver.returncode, 0, messages)
        self.assertEqual((self.folder / "out").read_bytes(), self.local_result(NAMES, SHARDS))
        self.assertIn("40 of 40 shards", messages)
        calls = [line.split()[1] for line in (self.folder / "calls").read_text().splitlines()]
        self.assertGreater(calls.count("export"), len(NAMES) * SHARDS)
        self.assertGreater(calls.count("merge"), len(NAMES))

    def test_a_recording_that_fails_is_listed_and_left_out_whole(self):
        (self.folder / "junk").write_text("no recording")
        (self.folder / "etm-demo/demo-arm64").unlink()
        (self.folder / "list").write_text("junk\n\npt-lossy\npt-demo\netm-demo\n")
        program = self.wrapper(
            '[[ $* != *2/2*pt-lossy ]] || { echo "the disk is gone" >&2; exit 1; }\n'
            "[[ $* != *1/2*pt-demo ]] || ! mkdir failed-once 2>/dev/null || exit 1"
        )
        done = self.drive("pt-demo", "pt-percpu", "--list", "list", "--shards", "2", "--failed", "failed", *program)
        self.assertEqual(done.returncode, 3, done.stderr)
        self.assertEqual((self.folder / "failed").read_text(), "etm-demo\njunk\npt-lossy\n")
        self.assertIn("etm-demo failed: its code is missing, /demo-arm64", done.stderr)
        self.assertIn("pt-lossy failed: the disk is gone", done.stderr)
        self.assertIn("junk failed: tracedec: junk: not a recording", done.stderr)
        self.assertTrue((self.folder / "failed-once").exists())
        summary = json.loads(self.tracedec("decode", "out", "--show", "none", "--summary", "-"))
        truths = [json.loads((self.folder / name / "truth.json").read_text()) for name in ("pt-demo", "pt-percpu")]
        self.assertEqual(summary["instructions"], sum(truth["instructions"] for truth in truths))

    def test_many_recordings_are_merged_in_a_tree(self):
        names = [f"pt-demo{'/.' * number}" for number in range(70)]
        done = self.drive(*names, *self.wrapper(""))
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn(f"{70 * 124244:,} instructions", done.stderr)
        merges = [line for line in (self.folder / "calls").read_text().splitlines() if " merge " in line]
        self.assertEqual(len(merges), 70 + 8 + 1 + 1)

    def test_a_wrong_output_is_refused_before_the_work(self):
        for output in ("pt-demo", "absent/out"):
            self.assertNotEqual(self.drive("pt-demo", "-o", output, *self.wrapper("")).returncode, 0)
        self.assertFalse((self.folder / "calls").exists())

    def test_nothing_is_written_if_all_fail(self):
        (self.folder / "out").write_text("as it was")
        done = self.drive("pt-demo", "--timeout", "0.2", "--retries", "0", *self.wrapper("exec sleep 60"))
        self.assertEqual(done.returncode, 1)
        self.assertIn("timed out", done.stderr)
        self.assertEqual((self.folder / "out").read_text(), "as it was")

    def test_a_large_recording_is_cut_by_its_size(self):
        (self.folder / "pt-demo/filler").write_bytes(bytes(2 << 20))
        done = self.drive("pt-demo", "--shard-size", "1", "--options=--tid 1001", "--program", PROGRAM, "-q")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual((self.folder / "out").read_bytes(), self.local_result(["pt-demo"], 3))


if __name__ == "__main__":
    unittest.main()
