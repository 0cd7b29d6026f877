"""The real command line, in a process and a data folder of its own."""

import json
import os
import subprocess
import sys


class CommandLine:
    def __init__(self, folder):
        self.folder = folder
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("EVALPLATFORM_")}
        self.env["EVALPLATFORM_DATA_DIR"] = str(folder / "data")

    def start(self, *args, **env):
        return subprocess.Popen(
            [sys.executable, "-m", "evalplatform", *map(str, args)],
            cwd=self.folder,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __call__(self, *args, **env):
        """The finished process, with `.json` when `--json` was asked for."""
        with self.start(*args, **env) as process:
            stdout, stderr = process.communicate(timeout=300)
        done = subprocess.CompletedProcess(args, process.returncode, stdout, stderr)
        done.json = json.loads(stdout) if "--json" in args and stdout else None
        return done
