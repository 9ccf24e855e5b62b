"""A real run that a test can stop in the middle of a case: see tests/support/planted_faults.cpp."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from harness import BUILD, HANG_S, PROGRAM, environment

PLANTED_FAULTS = BUILD / "tests/libplanted_faults.so"


def planted(folder, **faults):
    settings = {f"PLANT_{name.upper()}": str(value) for name, value in faults.items()}
    return settings | {
        "LD_PRELOAD": str(PLANTED_FAULTS),
        "PLANT_FOLDER": str(folder.absolute()),
        # A killed mpirun leaves its shared memory behind.
        "OMPI_MCA_btl_vader_backing_directory": str(Path.cwd()),
    }


def wait_until(condition):
    deadline = time.monotonic() + HANG_S
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class HeldRun:
    """Starts the program in a new folder, and returns once a kernel is held after `cases` cases."""

    def __init__(self, folder, arguments, cases=1, output="out"):
        self.folder = Path(folder).absolute()
        self.folder.mkdir(exist_ok=True)
        self.output = self.folder / output
        with (self.folder / "errors").open("w") as errors:
            self.front = subprocess.Popen(
                [PROGRAM, *arguments.split(), "-o", output],
                cwd=self.folder,
                env=environment(**planted(self.output, hold=cases)),
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,
            )
        wait_until(lambda: (self.folder / "held").exists() or self.front.poll() is not None)
        assert self.front.poll() is None, self.errors()
        self.saved = (self.output / "summary.csv").read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        self.front.wait()

    def errors(self):
        return (self.folder / "errors").read_text()

    def processes(self):
        """Those of this run, which alone work in its folder, each with its part in it."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "cwd").readlink() == self.folder:
                    found[int(process.name)] = self._part_of(process)
        return found

    def _part_of(self, process):
        program = (process / "exe").readlink()
        if program == PROGRAM.resolve():
            return "front" if int(process.name) == self.front.pid else "keeper"
        if not program.name.startswith("overlap-bench-"):
            return "shell" if program == Path("/bin/sh").resolve() else "launcher"
        variables = (process / "environ").read_bytes().split(b"\0")
        second = {b"OMPI_COMM_WORLD_RANK=1", b"PMI_RANK=1"} & set(variables)
        return "rank 1" if second else "rank 0"

    def send(self, how, *parts):
        chosen = {process: part for process, part in self.processes().items() if part in parts}
        assert set(chosen.values()) == set(parts)
        for process in chosen:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, how)

    def release(self):
        (self.folder / "go").touch()

    def ends_with(self, status):
        """Also holds it to leaving no process and losing no case. Returns what it said."""
        assert self.front.wait(HANG_S) == status, self.errors()
        if status < 0:
            wait_until(lambda: not self.processes())
        assert self.processes() == {}
        assert (self.output / "summary.csv").read_text().startswith(self.saved)
        return self.errors()
