"""Reading: report beside Holistic Trace Analysis and babeltrace2, and the other commands."""

import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import measure
import tracers
from measure import Target

HERE = Path(__file__).resolve().parent
KINETO = HERE / "../../shared/data/traces/kineto_v100_large.json.gz"
KINETO_RANK = "1"
SPANS = 10_000_000


@dataclass
class Cost:
    seconds: float
    mib: float

    def cells(self) -> list[str]:
        return [f"{self.seconds:.3g}", f"{self.mib:.0f}"]


def cost_of(command: Sequence[str | Path], runs: int = 5, times_itself: bool = False) -> Cost:
    seconds, mib = [], []
    with tempfile.NamedTemporaryFile() as note:
        for _ in range(runs):
            used = measure.run(measure.noting_peak(Path(note.name), command))
            seconds.append(float(used.output.split()[-1]) if times_itself else used.wall_s)
            mib.append(measure.noted_mib(Path(note.name)))
    return Cost(statistics.median(seconds), statistics.median(mib))


def record(build: Path, program: str, tracer: tracers.Tracer, out: Path, spans: int) -> Path:
    out.mkdir()
    with tracer(build, out, spans) as session:
        measure.run([*session.prefix, build / "bench" / program, str(spans), "1", "0"], session.env)
    return out


def other_commands(tapline: Path, capture: Path, scratch: Path) -> dict[str, Cost]:
    grouping = "select name, count(*), sum(self) from span group by name"
    commands: dict[str, list[str | Path]] = {
        "info": ["info", capture],
        "report --html": ["report", capture, "--html", scratch / "page.html", "--force"],
        "query, a grouping": ["query", capture, grouping],
        "diff": ["diff", capture, capture],
    }
    for name in ("perfetto", "chrome", "xspace", "csv", "tap"):
        commands[f"export, {name}"] = ["export", capture, "--format", name, "-o", "/dev/null"]
    return {name: cost_of([tapline, *words], runs=3) for name, words in commands.items()}


def main() -> int:
    build = Path(sys.argv[1])
    tapline = build / "tapline"

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        small = record(build, "flood_tapline", tracers.tapline, scratch / "small", SPANS)
        large = record(build, "flood_tapline", tracers.tapline, scratch / "large", 10 * SPANS)
        ctf = record(build, "flood_lttng", tracers.lttng, scratch / "ctf", SPANS)

        ours = cost_of([tapline, "report", small / "flood.tap"], runs=9)
        ours_large = cost_of([tapline, "report", large / "flood.tap"], runs=3)
        decoding = cost_of(["babeltrace2", ctf, "-o", "dummy"], runs=3)
        rows = {
            "report, 10 million spans": ours,
            "babeltrace2, only decoding as many": decoding,
            "report, 100 million spans": ours_large,
        }
        for name, cost in other_commands(tapline, small / "flood.tap", scratch).items():
            rows[f"{name}, 10 million spans"] = cost

        targets = [
            Target("seconds to report on 10 million spans", ours.seconds, 0.25),
            Target("MiB for that", ours.mib, 32),
            Target("its time, as a share of babeltrace2's", ours.seconds / decoding.seconds, 0.5),
            Target("times as long for 100 million", ours_large.seconds / ours.seconds, 11),
            Target("MiB more for 100 million", ours_large.mib - ours.mib, 1),
        ]

        if KINETO.exists():
            (scratch / "kineto").mkdir()
            (scratch / "kineto" / KINETO.name).symlink_to(KINETO)
            hta: list[str | Path] = [build / "hta/bin/python", HERE / "hta_report.py"]
            theirs = cost_of([*hta, scratch / "kineto", KINETO_RANK], runs=3, times_itself=True)
            mine = cost_of([tapline, "report", KINETO])
            rows |= {"report, Kineto trace": mine, "Holistic Trace Analysis, the same": theirs}
            targets += [
                Target("Kineto: time, as a share of HTA's", mine.seconds / theirs.seconds, 0.2),
                Target("Kineto: memory, as a share of HTA's", mine.mib / theirs.mib, 0.25),
            ]
        else:
            print(f"The Kineto rows are left out: there is no {KINETO}", file=sys.stderr)

    measure.print_table(["", "Seconds", "MiB"], ([name, *c.cells()] for name, c in rows.items()))
    return measure.judge(targets)


if __name__ == "__main__":
    sys.exit(main())
