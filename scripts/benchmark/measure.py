"""Timing commands against each other, in a scratch home with cron's bare environment."""

import os
import random
import shlex
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

TOOLS = os.environ.get("PROBE_RUNNER_TOOLS", "/var/tmp/probe-runner-tools")
NULL = os.open(os.devnull, os.O_RDWR)


@dataclass
class Timing:
    milliseconds: float
    peak_mib: float


class Bench:
    def __init__(self, home: Path, binary: Path) -> None:
        self.home = home
        (home / "bin").mkdir()
        self.install(binary, "probe-runner")
        self.env = {"HOME": str(home), "PATH": f"{home}/bin:/usr/bin:/bin"}
        os.chdir(home)

    def install(self, binary: Path, name: str) -> None:
        shutil.copy(binary, self.home / "bin" / name)

    def write(self, name: str, text: str) -> None:
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def words(self, line: str) -> list[str]:
        program, *arguments = shlex.split(line)
        return [shutil.which(program, path=self.env["PATH"]) or shutil.which(program) or program, *arguments]

    def run(self, line: str, text: str = "") -> str:
        return subprocess.run(
            self.words(line), env=self.env, input=text, text=True, capture_output=True, check=True
        ).stdout

    def start(self, line: str) -> subprocess.Popen[str]:
        return subprocess.Popen(self.words(line), env=self.env, text=True, stdout=subprocess.PIPE, stderr=NULL)

    def once(self, words: list[str], code: int) -> float:
        """Milliseconds from spawn to exit. A command that ends the wrong way is not a measurement."""
        streams = [(os.POSIX_SPAWN_DUP2, NULL, stream) for stream in range(3)]
        started = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(words[0], words, self.env, file_actions=streams), 0)
        elapsed = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) != code:
            raise SystemExit(f"{shlex.join(words)[:200]} exited with {os.waitstatus_to_exitcode(status)}, not {code}")
        return elapsed * 1000

    def peak_mib(self, line: str) -> float:
        """Of the largest process. GNU time is the parent, since a child of Python inherits Python's own peak."""
        words = ["/usr/bin/time", "-f", "%M", "-o", "peak", *self.words(line)]
        subprocess.run(words, env=self.env, stdin=NULL, stdout=NULL, stderr=NULL, check=False)
        return int(Path("peak").read_text().split()[-1]) / 1024

    def compare(self, lines: list[str], rounds: int, code: int = 0) -> list[Timing]:
        """Medians of interleaved rounds, each in a shuffled order, after one run that is not timed."""
        os.sync()
        peaks = [self.peak_mib(line) for line in lines]
        commands = [(self.words(line), list[float]()) for line in lines]
        shuffler = random.Random(1)
        for _ in range(rounds):
            for words, times in shuffler.sample(commands, len(commands)):
                times.append(self.once(words, code))
        return [Timing(statistics.median(times), peak) for (_, times), peak in zip(commands, peaks, strict=True)]
