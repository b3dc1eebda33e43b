"""Leaving it on: many processes and threads, a long --keep, its cost, and idleness."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import measure
import tracers
from measure import Target

Words = Sequence[str | Path]
Rows = list[list[str]]

CROWD_SECONDS = 10
KEEP_MINUTES = 10
COST_PAIRS = 40
IDLE_SECONDS = 30


@dataclass
class Rig:
    build: Path
    scratch: Path
    daemon: int
    env: dict[str, str]

    def tapline(self, *words: str | Path) -> Words:
        return [self.build / "tapline", *words]

    def ask(self, *words: str | Path) -> Any:
        return json.loads(measure.run(self.tapline(*words, "--json"), self.env).output)

    def steady(self, processes: int, threads: int, rate: int, seconds: int) -> Words:
        return [self.build / "bench/steady", *map(str, (processes, threads, rate, seconds))]

    @contextlib.contextmanager
    def running(self, command: Words) -> Iterator[subprocess.Popen[bytes]]:
        """From when the command has said that it is ready, until it ends."""
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=os.environ | self.env, **pipes) as process:
            assert process.stdout
            process.stdout.readline()
            yield process
        if process.returncode != 0:
            raise RuntimeError(f"{command} ended with {process.returncode}")


@contextlib.contextmanager
def fresh_rig(build: Path) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as folder, tracers.daemon(build, Path(folder)) as (pid, env):
        rig = Rig(build, Path(folder), pid, env)
        rig.ask("ps")  # which waits out the daemon's first second
        yield rig


def crowd(
    build: Path, title: str, shape: tuple[int, int, int], mode: Words, rows: Rows
) -> list[Target]:
    processes, threads, rate = shape
    with fresh_rig(build) as rig:
        capture = rig.scratch / "crowd.tap"
        load = rig.steady(processes, threads, rate, CROWD_SECONDS)
        with rig.running(rig.tapline("run", *mode, "-o", capture, "--", *load)) as run:
            while len(rig.ask("ps")) < processes:
                if run.poll() is not None:
                    raise RuntimeError("the processes were never all connected at once")
            answers = []
            for _ in range(50):
                answers.append(measure.run(rig.tapline("ps"), rig.env).wall_s * 1000)
                time.sleep(0.1)
        info = rig.ask("info", capture)
        cpu = measure.cpu_seconds(rig.daemon) / CROWD_SECONDS
        mib = measure.peak_mib(rig.daemon)

    missing = processes * threads * rate * CROWD_SECONDS - info["spans"]
    figures = f"{statistics.median(answers):.1f}", f"{max(answers):.1f}", f"{cpu:.0%}", f"{mib:.0f}"
    rows.append([title, f"{info['spans']:,}", str(missing), *figures])
    return [
        Target(f"{title}: spans missing", missing, 0),
        Target(f"{title}: ms for the slowest of 50 ps", max(answers), 50),
    ]


def crowds(build: Path) -> list[Target]:
    rows: Rows = []
    targets = []
    for title, shape in ("500 processes", (500, 1, 1000)), ("256 threads", (1, 256, 4000)):
        targets += crowd(build, title, shape, [], rows)
        targets += crowd(build, f"{title}, --keep", shape, ["--keep", "1m"], rows)
    titles = [
        "",
        "Spans",
        "Missing",
        "ps, median ms",
        "ps, slowest",
        "Daemon's CPU",
        "Daemon's MiB",
    ]
    measure.print_table(titles, rows)
    return targets


def long_keep(build: Path) -> list[Target]:
    with fresh_rig(build) as rig:
        load = rig.steady(1, 1, 1_000_000, 60 * KEEP_MINUTES + 10)
        looks = []
        with rig.running(rig.tapline("run", "--keep", "30s", "--", *load)):
            for _ in range(KEEP_MINUTES):
                time.sleep(60)
                app = rig.ask("ps")[0]["pid"]
                disk = sum(size_of(part) for part in rig.scratch.glob("store/kept-*/*")) / 2**20
                looks.append((measure.resident_mib(rig.daemon), measure.resident_mib(app), disk))
            cpu = measure.cpu_seconds(rig.daemon) / (60 * KEEP_MINUTES)
            saving = measure.run(
                rig.tapline("snapshot", "--all", "-o", rig.scratch / "s.tap"), rig.env
            )
        info = rig.ask("info", rig.scratch / "s.tap")

    measure.print_table(
        ["Minute", "Daemon's MiB", "Program's MiB", "MiB in the store"],
        ([str(i + 1), *(f"{x:.1f}" for x in look)] for i, look in enumerate(looks)),
    )
    print(
        f"The daemon used {cpu:.1%} of a core. A snapshot then took {saving.wall_s:.2f} s, and had "
        f"{info['spans']:,} spans, with {info['lost_events']} lost.\n"
    )
    return [
        Target("--keep: MiB that the daemon grew after minute 1", looks[-1][0] - looks[0][0], 1),
        Target("--keep: MiB that the program grew after minute 1", looks[-1][1] - looks[0][1], 1),
    ]


def size_of(path: Path) -> int:
    with contextlib.suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def cost_of_keeping(build: Path) -> list[Target]:
    """In pairs that swap their order, so that drift cancels."""
    demo: Words = [build / "examples/inference", "2"]
    with fresh_rig(build) as rig:
        modes: list[Words] = [["--idle"], ["--keep", "30s"]]
        costs = []
        for pair in range(COST_PAIRS):
            batches = [0, 0]
            for mode in pair % 2, 1 - pair % 2:
                used = measure.run(rig.tapline("run", *modes[mode], "--", *demo), rig.env)
                batches[mode] = int(used.output.split()[-2])
            costs.append(100 * (1 - batches[1] / batches[0]))
        cpu = measure.cpu_seconds(rig.daemon) / (2 * COST_PAIRS)

    cost, error = statistics.mean(costs), statistics.stdev(costs) / COST_PAIRS**0.5
    print(
        f"On the demo, --keep costs {cost:.2f}% of throughput, with a standard error of "
        f"{error:.2f}. The daemon uses {cpu:.2%} of a core.\n"
    )
    return [Target("--keep: percent of the demo's throughput", cost, 1)]


def idleness(build: Path) -> list[Target]:
    with fresh_rig(build) as rig:
        waiting: Words = [build / "examples/stalling_server", str(IDLE_SECONDS + 3), "1000"]
        with rig.running(waiting) as server:
            tasks = Path(f"/proc/{server.pid}/task").iterdir()
            time.sleep(1)
            agent = next(t for t in tasks if (t / "comm").read_text() == "tapline\n")

            def look() -> list[float]:
                return [
                    measure.status_field(agent / "status", "voluntary_ctxt_switches"),
                    int((agent / "schedstat").read_text().split()[0]) / 1e7,
                    measure.wake_ups(rig.daemon),
                    measure.cpu_seconds(rig.daemon) * 100,
                ]

            before = look()
            time.sleep(IDLE_SECONDS)
            rates = [(new - old) / IDLE_SECONDS for new, old in zip(look(), before, strict=True)]

    cells = [f"{rate:.2g}" for rate in rates]
    measure.print_table(
        ["Idle", "Wake-ups a second", "Percent of a core"],
        [["the agent's thread", *cells[:2]], ["the daemon", *cells[2:]]],
    )
    shown_as_zero = 0.05  # top rounds to a tenth of a percent
    return [
        Target("idle agent: percent of a core", rates[1], shown_as_zero),
        Target("idle daemon: percent of a core", rates[3], shown_as_zero),
    ]


def main() -> int:
    build = Path(sys.argv[1])
    parts = {each.__name__: each for each in (crowds, cost_of_keeping, idleness, long_keep)}
    return measure.judge(
        [target for name in sys.argv[2:] or parts for target in parts[name](build)]
    )


if __name__ == "__main__":
    sys.exit(main())
