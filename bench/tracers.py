"""Each tracer, set up to record the workload of workload.h without loss."""

import contextlib
import json
import os
import re
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import measure


@dataclass
class Session:
    """How to run the workload, and what its collector has used once the session is over."""

    prefix: list[str | Path] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    collector_cpu_s: float = 0
    collector_mib: float = 0
    closed_at: float = 0  # when the capture was whole on disk


Tracer = Callable[[Path, Path, int], contextlib.AbstractContextManager[Session]]


def sync_files(folder: Path) -> float:
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file)
    return time.monotonic()


@contextlib.contextmanager
def alone(build: Path, out: Path, spans: int) -> Iterator[Session]:
    yield Session()


@contextlib.contextmanager
def daemon(build: Path, scratch: Path) -> Iterator[tuple[int, dict[str, str]]]:
    env = {"TAPLINE_RUNTIME_DIR": f"{scratch}/run", "TAPLINE_DATA_DIR": f"{scratch}/store"}
    command = [str(build / "taplined"), "--no-armnn"]
    with subprocess.Popen(command, env=os.environ | env, stderr=subprocess.PIPE) as process:
        assert process.stderr
        process.stderr.readline()
        try:
            yield process.pid, env
        finally:
            process.terminate()


@contextlib.contextmanager
def tapline_idle(build: Path, out: Path, spans: int) -> Iterator[Session]:
    with daemon(build, out.parent) as (_, env):
        yield Session(env=env)


@contextlib.contextmanager
def tapline(build: Path, out: Path, spans: int) -> Iterator[Session]:
    capture = out / "flood.tap"
    with daemon(build, out.parent) as (pid, env):
        session = Session([build / "tapline", "run", "--strict", "-o", capture, "--"], env)
        yield session
        session.closed_at = sync_files(out)
        session.collector_cpu_s = measure.cpu_seconds(pid)
        session.collector_mib = measure.peak_mib(pid)

    info = json.loads(measure.run([build / "tapline", "info", "--json", capture]).output)
    if (info["spans"], info["lost_events"]) != (spans, 0):
        raise RuntimeError(f"tapline kept {info['spans']} of {spans} spans")


def lttng_command(*words: str) -> str:
    done = subprocess.run(["lttng", "--no-sessiond", *words], capture_output=True, text=True)
    return done.stdout


@contextlib.contextmanager
def lttng(build: Path, out: Path, spans: int) -> Iterator[Session]:
    os.environ["LTTNG_HOME"] = str(out.parent)
    command = ["lttng-sessiond", "--no-kernel"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while "created" not in lttng_command("create", "s", "--output", str(out)):
                if process.poll() is not None:
                    raise RuntimeError("lttng-sessiond did not start")
                time.sleep(0.05)
            buffers = ["--subbuf-size=1M", "--num-subbuf=8", "--blocking-timeout=inf"]
            lttng_command("enable-channel", "-u", "c", *buffers)
            lttng_command("add-context", "-u", "-c", "c", "-t", "vtid")  # its buffers are per CPU
            lttng_command("enable-event", "-u", "-c", "c", "bench:*")
            lttng_command("start")

            consumer = measure.run(["pgrep", "-P", str(process.pid), "lttng-consumerd"]).output
            pids = [process.pid, int(consumer)]
            before = sum(map(measure.cpu_seconds, pids))
            session = Session(env={"LTTNG_UST_ALLOW_BLOCKING": "1"})
            yield session

            lttng_command("stop")
            if not re.search(r"Discarded events:\s+0\n", lttng_command("list", "s")):
                raise RuntimeError("LTTng lost events")
            lttng_command("destroy")
            session.closed_at = sync_files(out)
            session.collector_cpu_s = sum(map(measure.cpu_seconds, pids)) - before
            session.collector_mib = sum(map(measure.peak_mib, pids))
        finally:
            process.terminate()


def discard_tracy_stream() -> None:
    protocol_of_0_13, port = 76, 8086
    for _ in range(1000):
        with socket.socket() as stream:
            if stream.connect_ex(("127.0.0.1", port)):
                time.sleep(0.005)
                continue
            stream.sendall(b"TracyPrf" + struct.pack("<I", protocol_of_0_13))
            room = bytearray(1 << 20)
            stream.recv_into(room)
            stream.settimeout(0.5)  # the client waits for us to hang up; silence means it is done
            with contextlib.suppress(OSError):
                while stream.recv_into(room):
                    pass
            return


@contextlib.contextmanager
def tracy(build: Path, out: Path, spans: int) -> Iterator[Session]:
    """No package has Tracy's collector, so only its cost in the application is measured."""
    reader = threading.Thread(target=discard_tracy_stream, daemon=True)
    reader.start()
    switches = ["NO_EXIT", "ONLY_LOCALHOST", "ONLY_IPV4", "NO_SYS_TRACE"]
    yield Session(env={"BENCH_WAIT": "1"} | {f"TRACY_{name}": "1" for name in switches})
    reader.join()
