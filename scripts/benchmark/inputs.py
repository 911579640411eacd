"""Generated inputs: configurations, histories and Hermes homes."""

import json
import random
import sqlite3
import time
from datetime import UTC, datetime

from measure import Bench

DAY = 86_400


def stamp(seconds_ago: float) -> str:
    return datetime.fromtimestamp(time.time() - seconds_ago, UTC).isoformat()


def probes(bench: Bench, count: int) -> str:
    bench.write(
        f"{count}.toml", "".join(f'[probes.p{n}]\nkind = "command"\ncommand = ["true"]\n' for n in range(count))
    )
    return f"--config {count}.toml --state-dir probes-{count}"


def failing_probes(bench: Bench, count: int) -> str:
    probe = 'kind = "command"\ncommand = ["false"]\nevery = "1h"\n'
    channel = '[[notify]]\ncommand = ["sh", "-c", "cat >/dev/null"]\nafter = 1\n'
    bench.write(f"failing-{count}.toml", channel + "".join(f"[probes.p{n}]\n{probe}" for n in range(count)))
    return f"--config failing-{count}.toml --state-dir failing-{count}"


def history(bench: Bench, count: int, days: int = 80) -> str:
    """A store with the runs of 20 probes, 3% of them failures, in `history-COUNT.jsonl` and imported."""
    flags, name = f"--state-dir history-{count}", f"history-{count}.jsonl"
    if not (bench.home / name).exists():
        rng = random.Random(count)
        with open(name, "w") as file:
            for n in range(count):
                record = {"schema": 1, "id": f"{n:018}", "probe": f"p{n % 20}", "kind": "llm"}
                record |= {"reason": "deadline" if rng.random() < 0.03 else "ok", "summary": "generated " * 9}
                record |= {"started_at": stamp(days * DAY * (1 - n / count)), "duration_ms": rng.randrange(9000)}
                print(json.dumps(record | {"metrics": {"first_token_ms": rng.randrange(3000)}}), file=file)
        bench.run(f"probe-runner history --import {name} {flags}")
    return flags


def hermes_home(bench: Bench, runs: int) -> None:
    """17 jobs, with a day's runs in the ledger, five calls each in the log, and their last 50 output files."""
    common = {"prompt": "Go.", "enabled": True, "state": "scheduled", "next_run_at": stamp(-DAY), "deliver": "local"}
    schedule = {"schedule": {"kind": "interval", "minutes": 60, "display": "every 60m"}}
    jobs = [{"id": f"{n:012}", "name": f"job-{n}"} | common | schedule for n in range(17)]
    bench.write(".hermes/cron/jobs.json", json.dumps({"jobs": jobs}))
    bench.write(".hermes/config.yaml", "model: {default: m, provider: custom, base_url: 'http://127.0.0.1:1/v1'}\n")
    (bench.home / ".hermes/cron/executions.db").unlink(missing_ok=True)
    ledger = sqlite3.connect(".hermes/cron/executions.db")
    columns = "id, job_id, source, process_id, pid, process_started_at, status, claimed_at, started_at, finished_at"
    ledger.execute(f"CREATE TABLE executions ({columns}, error)")
    log = []
    for n in range(runs):
        job, failed = f"{n % 17:012}", n % 9 == 0 and n < runs - 17
        start, end = (stamp(0.9 * DAY * (1 - n / runs) - offset) for offset in (0, 5))
        ending = (
            ("failed", start, start, end, "RuntimeError: HTTP 429: x")
            if failed
            else ("completed", start, start, end, None)
        )
        ledger.execute(
            "INSERT INTO executions VALUES (?, ?, 'builtin', '', 1, 1, ?, ?, ?, ?, ?)", (str(n), job, *ending)
        )
        call = "agent.conversation_loop: API call #1: model=m provider=custom in=130000 out=5 total=130005 latency=9s"
        log += [f"{end[:10]} {end[11:19]},000 INFO [cron_{job}_20270101_000000] {call}\n"] * 5
        if n >= runs - 17 * 50:
            name = f".hermes/cron/output/{job}/{end[:19].replace('T', '_').replace(':', '-')}.md"
            bench.write(name, f"# Cron Job\n\n## Prompt\n\n{'skill ' * 5000}\n\n## Response\n\nDone.\n")
    ledger.commit()
    ledger.close()
    bench.write(".hermes/logs/agent.log", "".join(log))
