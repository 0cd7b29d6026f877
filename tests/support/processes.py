"""Real commands that share the test's database."""

import contextlib
import os
import signal
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.db import connection

from tests.support.cli import CommandLine


class Installation(CommandLine):
    def __init__(self, folder):
        super().__init__(folder)
        self.started = []
        self.env["EVALPLATFORM_DATA_DIR"] = str(settings.DATA_DIR)
        if url := os.environ.get("EVALPLATFORM_DATABASE_URL"):
            self.env["EVALPLATFORM_DATABASE_URL"] = (
                urlsplit(url)._replace(path=connection.settings_dict["NAME"]).geturl()
            )

    def start(self, *args, **env):
        self.started.append(super().start(*args, **env))
        return self.started[-1]

    def serve(self, *args, **env):
        """A running `serve`, with its `.url` and what it `.said` before that."""
        process = self.start("serve", "--port", 0, *args, **env)
        process.said = ""
        while "is at" not in (line := process.stderr.readline()):
            assert line, process.said
            process.said += line
        process.url = line.split()[3].rstrip("/")
        return process

    def close(self):
        for process in self.started:
            if process.poll() is None:
                kill(process.pid, *descendants(process.pid))
            with process:
                pass


@pytest.fixture
def installation(transactional_db, tmp_path):
    with contextlib.closing(Installation(tmp_path)) as installation:
        yield installation


def children(pid):
    if not Path("/proc/self/task").is_dir():
        pytest.skip("Finding child processes needs Linux.")
    with contextlib.suppress(OSError):
        return [
            int(child) for tasks in Path(f"/proc/{pid}/task").glob("*/children") for child in tasks.read_text().split()
        ]
    return []


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


def is_alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def kill(*pids, how=signal.SIGKILL):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, how)


def wait_until(condition, patience=90):
    deadline = time.monotonic() + patience
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return found
