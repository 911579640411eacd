"""The rows of the benchmark. Run it through scripts/bench."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import chain
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import gateways
import inputs
from measure import TOOLS, Bench


class Row(NamedTuple):
    name: str
    ours: str
    peer: str
    goal: str
    rounds: int
    code: int = 0


# A case has a name, a size, and a function that prepares a command line for any size.
ScaleCase = tuple[str, int, Callable[[int], str]]

RUN_ALL = "probe-runner run --all --jobs 64"


def serve(bench: Bench, cleanup: ExitStack, flags: str = "") -> str:
    server = bench.start(f"probe-runner demo --serve 0 {flags}")
    cleanup.callback(server.kill)
    return server.stdout.readline().strip() if server.stdout else ""


def timeout_rows(bench: Bench, _: ExitStack) -> Iterator[Row]:
    bench.run("sqlite3 peer.db 'PRAGMA journal_mode=WAL; CREATE TABLE runs (at, code)'")
    recorded = "flock lock sh -c 'timeout 5 true; sqlite3 peer.db \"INSERT INTO runs VALUES (datetime(), $?)\"'"
    yield Row("`timeout 5 true`, locked and recorded", "probe-runner timeout --name j 5 true", recorded, "0.5×", 500)
    yield Row("`timeout 5 true`, beside bare GNU", "probe-runner timeout 5 true", "timeout 5 true", "2×", 1000)
    yield Row("Overshoot of a 1 s deadline", "probe-runner timeout 1 sleep 5", "timeout 1 sleep 5", "+5 ms", 15, 124)
    relay = "sh -c '{}timeout 60 head -c 1000000000 /dev/zero | cat'"
    yield Row("1 GB through `timeout` into a pipe", relay.format("probe-runner "), relay.format(""), "1×", 11)


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response_only(204)
        self.end_headers()


def alerts_rows(bench: Bench, cleanup: ExitStack) -> Iterator[Row]:
    receiver = HTTPServer(("127.0.0.1", 0), Receiver)
    Thread(target=receiver.serve_forever).start()
    cleanup.callback(receiver.shutdown)
    hook = f"http://127.0.0.1:{receiver.server_port}"
    bench.write("hook.toml", f'[[notify]]\nwebhook = "{hook}"')
    bench.run("sqlite3 told.db 'PRAGMA journal_mode=WAL; CREATE TABLE runs (at, code)'")
    record = 'sqlite3 told.db "INSERT INTO runs VALUES (datetime(), $code)"'
    bench.write("told.sh", f'timeout 5 "$1"; code=$?; {record}; [ $code = 0 ] || curl -fsS --json {{}} {hook}')
    ours, peer = "probe-runner timeout --config hook.toml", "flock lock sh told.sh"
    yield Row("A job that passes, with a channel", f"{ours} --name ok 5 true", f"{peer} true", "0.5×", 300)
    # Each round has a name of its own, so that each is a new incident.
    failing = f"sh -c '{ours} --name j$$ 5 false || true'"
    yield Row("A job that fails, and its alert", failing, f"sh -c '{peer} false'", "0.5×", 50)


def fan_out_rows(bench: Bench, _: ExitStack) -> Iterator[Row]:
    bench.write("numbers", "x\n" * 1000)
    ours = f"probe-runner run --all --jobs 64 {inputs.probes(bench, 1000)}"
    peer = "xargs -a numbers -P64 -n1 timeout 5 true"
    yield Row("1,000 command probes, 64 at a time", ours, peer, "0.5×", 15)
    yield Row("Floor: `xargs` alone, with no deadline or record", peer.replace("timeout 5 ", ""), peer, "", 15)


def network_rows(bench: Bench, cleanup: ExitStack) -> Iterator[Row]:
    subject = "-subj /CN=probe -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    bench.run(f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {subject} -keyout key -out cert")
    bench.write("server.pem", Path("cert").read_text() + Path("key").read_text())
    # Both sides load the system's roots as well, as they would for a real provider.
    bench.write("roots.pem", Path("/etc/ssl/certs/ca-certificates.crt").read_text() + Path("cert").read_text())
    prompt = ("At dawn, the old cook took a red box by the mill. " * 1600)[:80_000]
    body = {"model": "m", "stream": True, "max_tokens": 128, "messages": [{"role": "user", "content": prompt}]}
    bench.write("body.json", json.dumps(body))
    plain, secure = serve(bench, cleanup), serve(bench, cleanup, "--tls server.pem")
    for name, url, ours, theirs in [
        ("plain", plain, "", ""),
        ("TLS", secure, "--ca-file roots.pem", "--cacert roots.pem"),
    ]:
        probe = f"probe-runner run large-context --base-url {url} --model m {ours}"
        yield Row(
            f"`run large-context`, {name}",
            probe,
            f"timeout 90 curl -fsS {theirs} --json @body.json {url}/chat/completions",
            "0.5×",
            300,
        )
    health = plain.replace("/v1", "/health")
    start = "probe-runner --version"
    yield Row("Floor: one start of our binary, of the two in a probe", start, f"timeout 10 curl -fsS {health}", "", 300)
    yield Row("`run --url`", f"probe-runner run --url {health}", f"timeout 10 curl -fsS {health}", "0.5×", 300)


def docker_rows(bench: Bench, cleanup: ExitStack) -> Iterator[Row]:
    container = bench.run("docker run -d --network none probe-runner-test-busybox sleep 900").strip()
    cleanup.callback(bench.run, f"docker rm -f {container}")
    bench.write("docker.toml", f'[probes.p]\nkind = "docker-exec"\ncontainer = "{container}"\ncommand = ["true"]')
    yield Row(
        "`docker-exec` of `true`",
        "probe-runner run p --config docker.toml",
        f"timeout 60 docker exec {container} true",
        "1×",
        60,
    )


def hermes_rows(bench: Bench, _: ExitStack) -> Iterator[Row]:
    inputs.hermes_home(bench, 1000)
    yield Row(
        "`hermes triage` on 1,000 runs",
        "probe-runner hermes triage",
        f"{TOOLS}/hermes/bin/hermes cron list",
        "0.1×",
        11,
    )
    yield Row(
        "`hermes heal` on 1,000 runs, with nothing new",
        "probe-runner hermes heal --yes",
        f"{TOOLS}/hermes/bin/hermes cron list",
        "0.1×",
        11,
    )


def million_rows(bench: Bench, _: ExitStack) -> Iterator[Row]:
    large, small = inputs.history(bench, 1_000_000), inputs.history(bench, 1000)
    for name, line in [
        ("run", "run {} -- true"),
        ("status", "status {} --format prometheus"),
        ("history NAME", "history p1 {}"),
    ]:
        ours, peer = (f"probe-runner {line.format(flags)}" for flags in (large, small))
        yield Row(f"`{name}` with 1,000,000 records", ours, peer, "1.5×", 200)


def scale_cases(bench: Bench, cleanup: ExitStack) -> list[ScaleCase]:
    provider = f"--base-url {serve(bench, cleanup)} --model m --state-dir llm"

    def units(count: int, size: int, jobs: int = 1) -> str:
        for n in range(count):
            bench.write(f"units-{count}-{size}/{n}", "word " * (size // 5))
        # Removing the last round's folder would be timed too, and ext4 is slow to reuse what it has just freed.
        return f"sh -c 'exec probe-runner call units-{count}-{size}/* --out out-$$ --jobs {jobs} {provider}'"

    def heartbeat(count: int) -> str:
        for n in range(count):
            bench.write(f"files-{count}/{n // 1000}/{n}.md", "")
        bench.write(
            f"beat-{count}.toml", f'probes.p = {{ kind = "heartbeat", file = "x", output = "files-{count}/**/*.md" }}'
        )
        return f"probe-runner run p --config beat-{count}.toml"

    def triage(runs: int) -> str:
        inputs.hermes_home(bench, runs)
        return "probe-runner hermes triage"

    def first_heal(runs: int) -> str:
        inputs.hermes_home(bench, runs)
        return "sh -c 'exec probe-runner hermes heal --yes --state-dir heal-$$'"

    def restore(count: int) -> str:
        inputs.history(bench, count, 365)
        return f"sh -c 'rm -rf new; probe-runner history --import history-{count}.jsonl --state-dir new'"

    def stored(line: str) -> Callable[[int], str]:
        return lambda count: f"probe-runner {line} {inputs.history(bench, count, 365)}"

    def configured(line: str) -> Callable[[int], str]:
        return lambda count: f"probe-runner {line} {inputs.probes(bench, count)}"

    def alerting(line: str) -> Callable[[int], str]:
        def prepare(count: int) -> str:
            flags = inputs.failing_probes(bench, count)
            bench.run(f"sh -c '{RUN_ALL} {flags} || true'")
            return f"sh -c '{line.format(flags)} || true'"

        return prepare

    return [
        (
            "`run large-context`: characters",
            800_000,
            lambda size: f"probe-runner run large-context --size {size} {provider}",
        ),
        ("`call`: characters in one unit", 800_000, lambda size: units(1, size)),
        ("`call`: units", 100, lambda count: units(count, 1000)),
        ("`call --jobs 8`: units", 200, lambda count: units(count, 1000, jobs=8)),
        ("`run --all`: probes", 1000, configured("run --all --jobs 64")),
        ("`run --all`, all failing and told: probes", 1000, alerting(f"rm -rf failing-*/; {RUN_ALL} {{}}")),
        ("`run` of one, with a channel: probes failing", 1000, alerting("probe-runner run p0 {}")),
        ("`status`: probes", 1000, configured("status")),
        ("`check --cron`: probes", 1000, configured("check --cron")),
        ("`preflight`: probes", 1000, configured("preflight")),
        ("`schedule`: probes", 1000, configured("schedule")),
        ("`heartbeat`: output files", 10_000, heartbeat),
        ("`report`: records in a year", 17_520, stored("report --since 366d --out report.html")),
        ("`history --summary`: records", 17_520, stored("history --summary")),
        ("`history --limit 0 --format json`: records", 17_520, stored("history --limit 0 --format json")),
        ("`history --import`: records", 17_520, restore),
        ("`hermes triage`: runs", 1000, triage),
        ("`hermes heal`, its first step: runs", 1000, first_heal),
    ]


def print_scale(bench: Bench, cases: list[ScaleCase]) -> None:
    print("\n| Work | Size | Time | Peak | Ten times the size: time | Peak |\n|---|--:|--:|--:|--:|--:|")
    for name, size, make in cases:
        timings = (bench.compare([make(count)], 3)[0] for count in (size, size * 10))
        cells = " | ".join(f"{timing.milliseconds:,.0f} ms | {timing.peak_mib:.0f} MiB" for timing in timings)
        print(f"| {name} | {size:,} | {cells} |", flush=True)


def print_beside_peers(bench: Bench, rows: Iterator[Row]) -> None:
    print("| Work | Ours | Peer | Ratio | Goal | Our peak | Peer's peak |\n|---|--:|--:|--:|--:|--:|--:|")
    for row in rows:
        ours, peer = bench.compare([row.ours, row.peer], row.rounds, row.code)
        ratio, excess = ours.milliseconds / peer.milliseconds, ours.milliseconds - peer.milliseconds
        result = f"{excess:+.1f} ms" if row.goal.endswith("ms") else f"{ratio:.2f}×"
        times = f"{ours.milliseconds:,.2f} ms | {peer.milliseconds:,.2f} ms"
        peaks = f"{ours.peak_mib:.1f} MiB | {peer.peak_mib:.1f} MiB"
        print(f"| {row.name} | {times} | {result} | {row.goal} | {peaks} |", flush=True)


def baseline_reads_our_store(bench: Bench) -> bool:
    bench.run("probe-runner run --state-dir format-check -- true")
    try:
        bench.run("baseline history --state-dir format-check")
    except subprocess.CalledProcessError:
        return False
    return True


def print_beside_baseline(bench: Bench, rows: Iterator[Row]) -> None:
    """A build records nothing in a store of a later format, and would seem the faster for it."""
    can_share_store = baseline_reads_our_store(bench)
    own_store = "" if can_share_store else "--state-dir baseline-state "
    print("| Work | This build | Baseline | Ratio |\n|---|--:|--:|--:|")
    for row in rows:
        if "--state-dir" in row.ours and not can_share_store:
            print(f"| {row.name} | | Cannot read our store | |")
            continue
        lines = [row.ours, row.ours.replace("probe-runner ", f"baseline {own_store}")]
        ours, baseline = (timing.milliseconds for timing in bench.compare(lines, row.rounds, row.code))
        print(f"| {row.name} | {ours:,.2f} ms | {baseline:,.2f} ms | {ours / baseline:.2f}× |", flush=True)


def scale_rows(cases: list[ScaleCase]) -> Iterator[Row]:
    for name, size, make in cases:
        yield Row(f"{name}, {size:,}", make(size), "", "", 15)
        yield Row(f"{name}, {size * 10:,}", make(size * 10), "", "", 5)


def main(binary: Path, baseline: Path | None, wanted: list[str]) -> None:
    groups = [timeout_rows, alerts_rows, fan_out_rows, network_rows, docker_rows, hermes_rows, million_rows]
    chosen = [group for group in groups if not wanted or group.__name__.removesuffix("_rows") in wanted]
    with tempfile.TemporaryDirectory() as home, ExitStack() as cleanup:
        bench = Bench(Path(home), binary)
        rows = (row for group in chosen for row in group(bench, cleanup))
        cases = scale_cases(bench, cleanup) if not wanted or "scale" in wanted else []
        if baseline:
            bench.install(baseline, "baseline")
            print_beside_baseline(bench, chain(rows, scale_rows(cases)))
            return
        if chosen:
            print_beside_peers(bench, rows)
        if cases:
            print_scale(bench, cases)
        if not wanted or "guard" in wanted:
            gateways.print_tables(bench, cleanup, serve(bench, cleanup), wanted)


if __name__ == "__main__":
    other_build = os.environ.get("BASELINE")
    main(Path(sys.argv[1]).resolve(), Path(other_build).resolve() if other_build else None, sys.argv[2:])
