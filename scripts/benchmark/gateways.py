"""The guard beside other gateways, each between one client and the simulated provider."""

import http.client
import json
import os
import random
import secrets
import socket
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from measure import TOOLS, Bench

# LiteLLM wants a key of its callers, and the others pass it on or ignore it.
KEY = f"sk-{secrets.token_hex(32)}"
HEADERS = {"content-type": "application/json", "authorization": f"Bearer {KEY}"}
ROUNDS = 300
CALLS_IN_SOAK = 20_000
AT_ONCE = 200
QUICK_FAULTS = ["cut-text", "cut-tool-call", "error-in-200", "empty-body", "http-503", "drip"]

NGINX = """daemon off; pid nginx.pid; error_log stderr; user root;
events {{}}
http {{
  access_log off; client_max_body_size 64m; client_body_buffer_size 1m; proxy_buffering off;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {provider}/; proxy_http_version 1.1; }} }}
}}
"""
LITELLM = "model_list: [{{model_name: m, litellm_params: {{model: openai/m, api_base: '{provider}', api_key: k}}}}]"
TENSORZERO = """gateway = {{ disable_pseudonymous_usage_analytics = true, observability.enabled = false }}
[models.m]
routing = ["p"]
providers.p = {{ type = "openai", model_name = "m", api_base = "{provider}", api_key_location = "none" }}
"""
START_TENSORZERO = """import os, time
address = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # Its log would go to stdout.
from tensorzero.tensorzero import _start_http_gateway
gateway = _start_http_gateway(
    config_file="tensorzero.toml", clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False
)
print(gateway.base_url, file=address, flush=True)
time.sleep(9999)
"""


class Gateway(NamedTuple):
    name: str
    url: str
    pid: int
    model: str = "m"


class Client:
    """It keeps its connection for as long as the server does, as the SDKs do."""

    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        self.connection = http.client.HTTPConnection(address.netloc, timeout=60)
        self.path = address.path.rstrip("/") + "/chat/completions"

    def milliseconds_for(self, body: bytes) -> float:
        started = time.perf_counter()
        self.connection.request("POST", self.path, body, HEADERS)
        reply = self.connection.getresponse()
        answer = reply.read()
        elapsed = time.perf_counter() - started
        if reply.status != 200 or not (b"simulated answer" in answer or b"word word" in answer):
            raise SystemExit(f"{self.path} gave {reply.status}: {answer[:300]!r}")
        return elapsed * 1000


def request(model: str, size: int, stream: bool = False) -> bytes:
    """An agent's conversation has many turns, with quotes and line ends to escape."""
    turn = 'The tool said: {"path": "notes/a.md", "ok": true}\nSo the old cook took a red box by the mill. ' * 20
    turns = [{"role": ["user", "assistant"][n % 2], "content": turn} for n in range(size // len(json.dumps(turn)) | 1)]
    return json.dumps({"model": model, "stream": stream, "messages": turns}).encode()


def launch(bench: Bench, cleanup: ExitStack, line: str) -> subprocess.Popen[str]:
    process = bench.start(line)
    cleanup.callback(process.wait)
    cleanup.callback(process.terminate)
    return process


def first_line(process: subprocess.Popen[str]) -> str:
    return process.stdout.readline().strip() if process.stdout else ""


def await_port(port: int) -> str:
    give_up = time.monotonic() + 120
    while time.monotonic() < give_up:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return f"http://127.0.0.1:{port}"
        time.sleep(0.1)
    raise SystemExit(f"nothing listens on port {port}")


def guard(bench: Bench, cleanup: ExitStack, provider: str) -> Gateway:
    bench.write(
        "guard.toml",
        f"""providers.p = {{ base_url = "{provider}", fallback = ["spare"] }}
        providers.spare = {{ base_url = "{provider}", model = "m" }}
        providers.quick.base_url = "{provider}"
        providers.quick.fallback = ["spare"]
        providers.quick.cooldown = "0s"
        providers.quick.guard.first_output = "200ms"
        guard.backoff = []""",
    )
    process = launch(bench, cleanup, "probe-runner guard --listen 0 --config guard.toml --state-dir guard")
    return Gateway("probe-runner guard", first_line(process) + "/p", process.pid)


def nginx(bench: Bench, cleanup: ExitStack, provider: str) -> Gateway:
    bench.write("nginx.conf", NGINX.format(port=18081, provider=provider))
    process = launch(bench, cleanup, f"{TOOLS}/nginx/usr/sbin/nginx -p {bench.home} -e stderr -c nginx.conf")
    return Gateway("nginx", await_port(18081), process.pid)


def litellm(bench: Bench, cleanup: ExitStack, provider: str) -> Gateway:
    bench.write("litellm.yaml", LITELLM.format(provider=provider))
    options = "--config litellm.yaml --host 127.0.0.1 --port 18082"
    variables = f"LITELLM_LOCAL_MODEL_COST_MAP=True LITELLM_MASTER_KEY={KEY}"
    line = f"sh -c '{variables} exec {TOOLS}/litellm/bin/litellm {options} >/dev/null'"
    process = launch(bench, cleanup, line)
    return Gateway("LiteLLM", await_port(18082), process.pid)


def tensorzero(bench: Bench, cleanup: ExitStack, provider: str) -> Gateway:
    bench.write("tensorzero.toml", TENSORZERO.format(provider=provider))
    bench.write("start.py", START_TENSORZERO)
    process = launch(bench, cleanup, f"{TOOLS}/tensorzero/bin/python start.py")
    return Gateway("TensorZero", first_line(process), process.pid, "tensorzero::model_name::m")


def resident_mib(pid: int) -> float:
    """Of the process and its children, of which nginx has one."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / (1 << 20) + sum(resident_mib(int(child)) for child in children)


def added_milliseconds(provider: str, gateways: list[Gateway], size: int, stream: bool) -> list[float]:
    """Each gateway's median, less that of the same request made directly. The rounds are interleaved."""
    everyone = [Gateway("direct", provider, 0), *gateways]
    runs = [(Client(gateway.url), request(gateway.model, size, stream), list[float]()) for gateway in everyone]
    shuffler = random.Random(1)
    for _ in range(ROUNDS):
        for client, body, times in shuffler.sample(runs, len(runs)):
            times.append(client.milliseconds_for(body))
    direct, *through = (statistics.median(times) for _, _, times in runs)
    return [median - direct for median in through]


def print_overhead(provider: str, gateways: list[Gateway]) -> None:
    cases = [(2000, False), (520_000, False), (520_000, True)]
    columns = [added_milliseconds(provider, gateways, size, stream) for size, stream in cases]
    print("\n| Gateway | Added at 2 kB | At 520 kB | At 520 kB, streamed | Resident |\n|---|--:|--:|--:|--:|")
    for gateway, *added in zip(gateways, *columns, strict=True):
        cells = " | ".join(f"{milliseconds:.2f} ms" for milliseconds in added)
        print(f"| {gateway.name} | {cells} | {resident_mib(gateway.pid):.1f} MiB |", flush=True)


def print_endurance(ours: Gateway) -> None:
    def make_calls(first: int) -> None:
        client = Client(ours.url.removesuffix("/p") + "/quick")
        for n in range(first, CALLS_IN_SOAK // 4, 4):
            model = QUICK_FAULTS[n // 10 % len(QUICK_FAULTS)] if n % 10 == 0 else "m"
            client.milliseconds_for(request(model, 520_000 if n % 50 == 1 else 5000, stream=n % 3 == 0))

    print("\n| After | Resident | Open files |\n|---|--:|--:|")
    for quarter in range(1, 5):
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(make_calls, range(4)))
        print_footprint(f"{quarter * CALLS_IN_SOAK // 4:,} calls", ours.pid)
    with ThreadPoolExecutor(AT_ONCE) as threads:
        times = list(threads.map(lambda _: Client(ours.url).milliseconds_for(request("slow-2", 5000)), range(AT_ONCE)))
    print_footprint(f"{AT_ONCE} calls of 2 s at once, the slowest taking {max(times) / 1000:.2f} s", ours.pid)


def print_footprint(after: str, pid: int) -> None:
    open_files = len(os.listdir(f"/proc/{pid}/fd"))
    print(f"| {after} | {resident_mib(pid):.1f} MiB | {open_files} |", flush=True)


def print_tables(bench: Bench, cleanup: ExitStack, provider: str, wanted: list[str]) -> None:
    starters: list[Callable[[Bench, ExitStack, str], Gateway]] = [guard, nginx]
    starters += [peer for peer in (litellm, tensorzero) if peer.__name__ in wanted]
    gateways = [start(bench, cleanup, provider) for start in starters]
    print_overhead(provider, gateways)
    print_endurance(gateways[0])
