#!/usr/bin/python3
"""Decodes many recordings on a Dask cluster, and adds up their counts."""

import argparse
import json
import logging
import math
import os
import shlex
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

try:
    from distributed import Client, Future, LocalCluster, as_completed
except ImportError:
    sys.exit("tracedec-fleet: Dask is missing; install python3-distributed")

SOME_FAILED = 3
FAN_IN = 8


@dataclass(frozen=True)
class Tool:
    """How a worker runs tracedec. Counts travel through Dask, so workers share only the recordings."""

    program: str
    options: Sequence[str]
    folder: str
    timeout: float | None

    def run(self, arguments: Sequence[str], timeout: float | None = None) -> subprocess.CompletedProcess[bytes]:
        done = subprocess.run(
            [self.program, *arguments],
            cwd=self.folder if os.path.isdir(self.folder) else None,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            check=False,
        )
        if done.returncode != 0:
            complaint = " ".join(done.stderr.decode(errors="backslashreplace").split())
            raise RuntimeError(complaint or f"{self.program} ended with status {done.returncode}")
        return done


@dataclass(frozen=True)
class Sum:
    counts: bytes
    summary: str  # For people.
    lack: str  # Why it has no instruction, if that is a missing image.


def count(tool: Tool, recording: str, shard: str) -> Sum:
    # One thread, since Dask gives each task one.
    fixed = ["export", "--to", "counts", "--shard", shard, "-q", "-j1", "-o", "-"]
    return Sum(tool.run([*fixed, *tool.options, "--", recording], tool.timeout).stdout, "", "")


def merge(tool: Tool, *parts: Sum) -> Sum:
    with tempfile.TemporaryDirectory(prefix="tracedec-fleet-") as folder:
        paths = [Path(folder, str(number)) for number in range(len(parts))]
        for path, part in zip(paths, parts, strict=True):
            path.write_bytes(part.counts)
        done = tool.run(["merge", "-o", "-", "--summary", f"{folder}/ledger", *map(str, paths)])
        ledger = json.loads(Path(folder, "ledger").read_bytes())
    missing = [] if ledger["instructions"] else ledger["missing_images"]
    lack = f"its code is missing, {missing[0]['path']} first; give --options='--symfs DIR'" if missing else ""
    return Sum(done.stdout, done.stderr.decode(errors="backslashreplace"), lack)


class Fleet:
    """Each recording's shards are merged on the cluster. The sums then pass through the driver, so that no lost
    worker can undo a recording that is done."""

    def __init__(self, client: Client, tool: Tool, retries: int) -> None:
        self._client = client
        self._tool = tool
        self._retries = retries
        self._pending = as_completed()
        # By key and not by future, so that Dask can drop each result once it is merged.
        self._shards: set[str] = set()
        self._recordings: dict[str, str] = {}
        self._level_of: dict[str, int] = {}
        self._levels: defaultdict[int, list[Sum]] = defaultdict(list)

    def add(self, recording: str, shards: int) -> None:
        parts = [
            self._client.submit(count, self._tool, recording, f"{number}/{shards}", retries=self._retries, pure=False)
            for number in range(1, shards + 1)
        ]
        self._shards.update(part.key for part in parts)
        self._pending.update(parts)
        while len(parts) > FAN_IN:
            parts = [self._merge(parts[first : first + FAN_IN]) for first in range(0, len(parts), FAN_IN)]
        whole = self._merge(parts)
        self._recordings[whole.key] = recording
        self._pending.add(whole)

    def finish(self, failed: dict[str, str], quiet: bool) -> Sum | None:
        """A recording is in the result whole, or else in `failed` with the reason."""
        progress = Progress(len(self._shards), quiet)
        for future in self._pending:
            if future.key in self._shards:
                progress.step(len(failed))
            elif future.key in self._level_of:
                self._collect(future.result(), self._level_of[future.key])
            elif reason := self._take_recording(future):
                failed[self._recordings[future.key]] = reason
        rest = [part for parts in self._levels.values() for part in parts]
        return self._merge(rest).result() if rest else None

    def _take_recording(self, future: Future) -> str:
        try:
            whole: Sum = future.result()
        except Exception as failure:  # Whatever a task has raised, or Dask for one that kills its workers.
            return str(failure) or repr(failure)
        if not whole.lack:
            self._collect(whole, 0)
        return whole.lack

    def _collect(self, part: Sum, level: int) -> None:
        self._levels[level].append(part)
        if len(self._levels[level]) == FAN_IN:
            merged = self._merge(self._levels.pop(level))
            self._level_of[merged.key] = level + 1
            self._pending.add(merged)

    def _merge(self, parts: Sequence[Future | Sum]) -> Future:
        return self._client.submit(merge, self._tool, *parts, retries=self._retries, priority=1, pure=False)


class Progress:
    """A line that is rewritten on a terminal; elsewhere, one for each tenth."""

    def __init__(self, total: int, quiet: bool) -> None:
        self._total = total
        self._quiet = quiet
        self._done = 0

    def step(self, failures: int) -> None:
        self._done += 1
        is_new_tenth = 10 * self._done // self._total > 10 * (self._done - 1) // self._total
        if self._quiet or not (is_new_tenth or sys.stderr.isatty()):
            return
        stays = self._done == self._total or not sys.stderr.isatty()
        say(f"{self._done} of {self._total} shards; failed recordings: {failures}", "\n" if stays else "\r")


def say(message: str, end: str = "\n") -> None:
    print(f"tracedec-fleet: {message}", end=end, file=sys.stderr, flush=True)


def shards_for(recording: str, size_mib: int) -> int:
    """One, if only the workers can see the recording."""
    path = Path(recording)
    try:
        size = sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]))
    except OSError:
        return 1
    return max(1, math.ceil(size / (size_mib << 20)))


def decode_all(client: Client, request: argparse.Namespace, failed: dict[str, str]) -> Sum | None:
    warnings.filterwarnings("ignore", "Large object")  # Scattered data would be lost with its worker.
    fleet = Fleet(client, Tool(request.program, request.options, os.getcwd(), request.timeout), request.retries)
    for recording in request.recordings:
        fleet.add(recording, request.shards or shards_for(recording, request.shard_size))
    return fleet.finish(failed, request.quiet)


@contextmanager
def connect(request: argparse.Namespace) -> Iterator[Client]:
    if request.scheduler_file and not os.path.exists(request.scheduler_file):
        say(f"{request.scheduler_file} is not there; waiting for a scheduler to write it")
    if request.scheduler or request.scheduler_file:
        with Client(request.scheduler, scheduler_file=request.scheduler_file) as client:
            if not client.nthreads() and not request.quiet:
                say("the cluster has no worker yet; waiting for one")
            yield client
        return
    # The work is in child processes, so threads will do.
    with (
        tempfile.TemporaryDirectory(prefix="tracedec-fleet-") as scratch,
        LocalCluster(
            n_workers=1,
            threads_per_worker=len(os.sched_getaffinity(0)),
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=scratch,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tracedec-fleet",
        description=__doc__,
        epilog="Exit status: 0 done; 1 no output; 2 usage; 3 done without the recordings that failed.",
    )
    add = parser.add_argument
    add("recordings", nargs="*", metavar="RECORDING", help="a path that every worker can read")
    add("--list", type=Path, metavar="FILE", help="more recordings, one on each line")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the counts")
    add("--failed", type=Path, metavar="FILE", help="write the recordings that failed, as for --list")
    cluster = parser.add_mutually_exclusive_group().add_argument
    cluster("--scheduler", metavar="ADDRESS", help="such as tcp://host:8786 (default: work on this machine)")
    cluster("--scheduler-file", metavar="FILE", help="what dask scheduler --scheduler-file wrote")
    cut = parser.add_mutually_exclusive_group().add_argument
    cut("--shards", type=positive, metavar="N", help="cut each recording into so many")
    cut("--shard-size", type=positive, default=1024, metavar="MIB", help="or into shards of this size (default: 1024)")
    add("--retries", type=int, default=2, metavar="N", help="of a task that fails (default: 2)")
    add("--timeout", type=float, metavar="SECONDS", help="after which a shard has failed (default: none)")
    add("--program", default="tracedec", metavar="PATH", help="tracedec, on the workers")
    add(
        "--options",
        type=shlex.split,
        default=[],
        metavar="TEXT",
        help="for tracedec export, as in --options='--symfs DIR'",
    )
    add("-q", "--quiet", action="store_true", help="show no progress")
    request = parser.parse_intermixed_args()
    if request.list:
        request.recordings += filter(None, os.fsdecode(request.list.read_bytes()).splitlines())
    # One that is named twice would count twice.
    request.recordings = list(dict.fromkeys(request.recordings))
    if not request.recordings:
        parser.error("name a recording, or a file of them with --list")
    if request.output.is_dir():
        parser.error(f"{request.output} is a folder; name a file with -o")
    return request


def list_failures(failed: dict[str, str], path: Path | None) -> None:
    for recording, reason in sorted(failed.items()):
        say(f"{recording} failed: {reason}")
    if path:
        path.write_bytes(b"".join(os.fsencode(recording) + b"\n" for recording in sorted(failed)))


def run(request: argparse.Namespace) -> int:
    failed: dict[str, str] = {}
    # Made first, so that a wrong path does not cost a whole run.
    with tempfile.TemporaryDirectory(prefix=".tracedec-fleet-", dir=request.output.parent) as folder:
        if request.failed:
            request.failed.touch()
        with connect(request) as client:
            result = decode_all(client, request, failed)
        if result:
            Path(folder, "counts").write_bytes(result.counts)
            Path(folder, "counts").replace(request.output)
    list_failures(failed, request.failed)
    if not result:
        say(f"no recording could be decoded, so {request.output} is not written")
        return 1
    if not request.quiet:
        sys.stderr.write(result.summary)
        total = len(request.recordings)
        say(f"{request.output} has {total - len(failed)} of {total} recordings; tracedec report opens it")
    return SOME_FAILED if failed else 0


def main() -> int:
    try:
        return run(parse_arguments())
    except KeyboardInterrupt:
        say("interrupted; nothing is written")
        return 130
    except Exception as failure:  # Dask hands on whatever a task or a connection raises.
        say(f"cannot go on: {failure}")
        return 1


if __name__ == "__main__":
    sys.exit(main())
