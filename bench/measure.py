"""What the benchmarks share: running a program under measurement, and printing a table."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Usage:
    """Of a program and all that it waited for."""

    output: str
    wall_s: float
    cpu_s: float


def run(command: Sequence[str | Path], env: dict[str, str] | None = None) -> Usage:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.monotonic()
        child = subprocess.Popen(command, env=os.environ | (env or {}), stdout=out, stderr=err)
        _, status, used = os.wait4(child.pid, 0)
        wall = time.monotonic() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if child.returncode != 0:
            raise RuntimeError(f"{command} ended with {child.returncode}:\n{err.read()}")
        return Usage(out.read(), wall, used.ru_utime + used.ru_stime)


def noting_peak(note: Path, command: Sequence[str | Path]) -> list[str | Path]:
    """Through GNU time: a direct child of Python would start out with Python's own peak."""
    return ["/usr/bin/time", "-q", "-f", "%M", "-o", note, *command]


def noted_mib(note: Path) -> float:
    return int(note.read_text()) / 1024


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime((~pid << 3) | 2)  # the CPU clock of a whole process


def status_field(path: Path, name: str) -> int:
    return int(path.read_text().split(f"\n{name}:")[1].split()[0])


def peak_mib(pid: int) -> float:
    return status_field(Path(f"/proc/{pid}/status"), "VmHWM") / 1024


def resident_mib(pid: int) -> float:
    return status_field(Path(f"/proc/{pid}/status"), "VmRSS") / 1024


def wake_ups(pid: int) -> int:
    threads = Path(f"/proc/{pid}/task").glob("*/status")
    return sum(status_field(thread, "voluntary_ctxt_switches") for thread in threads)


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown, for docs/performance.md."""
    for row in (titles, ["---"] * len(titles), *rows):
        print("| " + " | ".join(row) + " |")
    print(flush=True)


@dataclass
class Target:
    what: str
    measured: float
    limit: float
    is_floor: bool = False

    def is_met(self) -> bool:
        return self.measured >= self.limit if self.is_floor else self.measured <= self.limit


def judge(targets: Sequence[Target]) -> int:
    """Prints the targets, and returns the exit status."""
    print_table(
        ["Target", "Limit", "Measured", "Met"],
        (
            [
                target.what,
                f"{'at least' if target.is_floor else 'at most'} {target.limit:g}",
                f"{target.measured:.3g}",
                "yes" if target.is_met() else "NO",
            ]
            for target in targets
        ),
    )
    return 0 if all(target.is_met() for target in targets) else 1
