"""A process that answers requests, in the form that gpu/main.cpp describes. It starts anew after a crash."""

import os
import signal
import subprocess
import sys
from pathlib import Path


class Failure(Exception):
    pass


class Worker:
    def __init__(self, *command: str | Path, **environment: str) -> None:
        self.command, self.environment = command, os.environ | environment
        self.process: subprocess.Popen[str] | None = None
        self.log = ""

    def ask(self, request: str) -> str:
        if not self.process:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(
                self.command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, env=self.environment, text=True
            )
        assert self.process.stdin and self.process.stdout
        print(request, file=self.process.stdin, flush=True)
        self.log = ""
        for line in self.process.stdout:
            if line.startswith("= "):
                outcome, _, text = line[2:].strip().partition(" ")
                if outcome == "lost":
                    self.stop()
                if outcome != "ok":
                    raise Failure(text)
                return text
            if line.startswith("matreduce: "):
                self.log = self.log or line.split()[2]  # the first is ours, where two builds take turns
            else:
                sys.stderr.write(line)
        status = self.stop()
        raise Failure("ran out of time" if status == -signal.SIGALRM else f"the process ended with status {status}")

    def stop(self) -> int | None:
        process, self.process = self.process, None
        if not process:
            return None
        process.communicate()
        return process.returncode
