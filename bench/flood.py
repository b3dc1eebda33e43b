"""Recording: the workload of workload.h on tapline, the floor, LTTng and Tracy. See bench/run."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import measure
import tracers
from measure import Target

Figures = dict[str, float]

CONTENDERS: dict[str, tuple[str, tracers.Tracer]] = {
    "none": ("flood_none", tracers.alone),
    "floor": ("flood_floor", tracers.alone),
    "tapline": ("flood_tapline", tracers.tapline),
    "LTTng": ("flood_lttng", tracers.lttng),
    "Tracy": ("flood_tracy", tracers.tracy),
    "tapline, off": ("flood_tapline", tracers.tapline_idle),
    "LTTng, off": ("flood_lttng", tracers.alone),
}
SHOWN = ["floor", "tapline", "LTTng", "Tracy"]
FLOOD, PACED, TIGHT = 0, 400, -1
RUNS = 7


def run_once(build: Path, name: str, spans: int, threads: int, work: int) -> Figures:
    program, tracer = CONTENDERS[name]
    with tempfile.TemporaryDirectory() as scratch:
        out, note = Path(scratch, "capture"), Path(scratch, "peak")
        out.mkdir()
        workload: list[str | Path] = [build / "bench" / program, *map(str, (spans, threads, work))]
        with tracer(build, out, spans) as session:
            start = time.monotonic()
            used = measure.run([*session.prefix, *measure.noting_peak(note, workload)], session.env)
        return {
            "app_ns": json.loads(used.output)["cpu_ns"],
            "total_ns": (used.cpu_s + session.collector_cpu_s) * 1e9 / spans,
            "rate": spans / 1e6 / (session.closed_at - start) if session.closed_at else 0,
            "bytes": sum(p.stat().st_size for p in out.rglob("*") if p.is_file()) / spans,
            "app_mib": measure.noted_mib(note),
            "collector_mib": session.collector_mib,
        }


def compare(
    build: Path, names: list[str], spans: int, threads: int = 1, work: int = FLOOD, runs: int = RUNS
) -> dict[str, Figures]:
    """Medians, less what the bare workload costs. Contenders take turns, to share any drift."""
    names = ["none", *(n for n in names if (build / "bench" / CONTENDERS[n][0]).exists())]
    print(f"{spans:,} spans, {threads} thread(s), work {work}", file=sys.stderr)
    rounds = [{n: run_once(build, n, spans, threads, work) for n in names} for _ in range(runs)]
    medians = {
        name: {key: statistics.median(each[name][key] for each in rounds) for key in figures}
        for name, figures in rounds[0].items()
    }
    bare = medians.pop("none")
    for figures in medians.values():
        for key in ("app_ns", "total_ns", "app_mib"):
            figures[key] -= bare[key]
    return medians


def row(title: str, results: dict[str, Figures], key: str, shown: list[str] = SHOWN) -> list[str]:
    values = {name: results[name][key] for name in shown if name in results}
    cells = [f"{values[name]:.3g}" if name in values else "" for name in SHOWN]
    return [title, *cells]


def main() -> int:
    build = Path(sys.argv[1])
    to_disk = ["tapline", "LTTng"]

    flood = compare(build, list(CONTENDERS)[1:], 10_000_000)
    two = compare(build, SHOWN, 10_000_000, threads=2, runs=3)
    paced = compare(build, SHOWN, 2_000_000, work=PACED)
    tight = compare(build, SHOWN, 5_000_000, work=TIGHT, runs=3)
    long = compare(build, to_disk, 50_000_000, runs=1)
    off = {name: flood[f"{name}, off"] for name in to_disk}
    step = float(measure.run([build / "bench/clock_step"]).output)

    print(f"The clock moves in steps of {step:.2g} ns.\n")
    measure.print_table(
        ["", *SHOWN],
        [
            row("ns a span in the application, flood", flood, "app_ns"),
            row("the same, 2 threads", two, "app_ns"),
            row("the same, paced", paced, "app_ns"),
            row("the same, tight", tight, "app_ns"),
            row("the same, not recording", off, "app_ns"),
            row("ns of CPU a span, to disk", flood, "total_ns", to_disk),
            row("million spans a second, lossless", long, "rate"),
            row("the same, 2 threads", two, "rate", to_disk),
            row("bytes a span, flood", flood, "bytes", to_disk),
            row("the same, paced", paced, "bytes", to_disk),
            row("MiB added to the application, 10 million spans", flood, "app_mib", SHOWN[1:]),
            row("the same, 50 million", long, "app_mib"),
            row("MiB in the collector, 10 million spans", flood, "collector_mib", to_disk),
            row("the same, 50 million", long, "collector_mib"),
        ],
    )

    ours, theirs = flood["tapline"], flood["LTTng"]
    cpu_share = ours["total_ns"] / theirs["total_ns"]
    speed_up = long["tapline"]["rate"] / long["LTTng"]["rate"]
    return measure.judge(
        [
            Target("ns a span above the floor", ours["app_ns"] - flood["floor"]["app_ns"], 5),
            Target("ns a span, not recording", off["tapline"]["app_ns"], 1),
            Target("CPU to disk, as a share of LTTng's", cpu_share, 0.2),
            Target("lossless rate, as a multiple of LTTng's", speed_up, 3, is_floor=True),
            Target("bytes a span", ours["bytes"], 1.4 if step > 9 else 2.3),
            Target("MiB added to the application", long["tapline"]["app_mib"], 8),
            Target("MiB in the daemon", long["tapline"]["collector_mib"], 32),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
