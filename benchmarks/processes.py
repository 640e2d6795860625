"""Run installed commands and peers' scripts as whole processes."""

import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.timing import best_time

Command = list[str | Path]


def srcli(*arguments: str | Path) -> Command:
    return [Path(sys.executable).with_name("srcli"), *arguments]


def script(name: str, *arguments: str | Path) -> Command:
    return [sys.executable, Path(__file__).parent / "scripts" / f"{name}.py", *arguments]


def run(command: Command) -> str:
    """The command's standard output."""
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(f"{command} failed: {finished.stderr}")
    return finished.stdout


def timed(command: Command, making: Path | None = None) -> tuple[float, str]:
    """Seconds and output. What the command is `making` is deleted before each run."""

    def clear() -> None:
        if making is not None and making.is_dir():
            shutil.rmtree(making)
        elif making is not None:
            making.unlink(missing_ok=True)

    return best_time(lambda: run(command), before=clear)
