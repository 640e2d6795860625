import csv
import io
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from srcli import reporting
from srcli.cli.main import run

CHECKOUT = Path(__file__).resolve().parent.parent


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        """The object on each line of standard output."""
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def csv(self):
        """Each row of standard output, by the names in its header."""
        return list(csv.DictReader(io.StringIO(self.stdout)))


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process: `cli("info", gallery, "--format", "json").json`."""

    def run_command(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        outcome = Outcome(status, *capsys.readouterr())
        # A crash has status 2 as well, and must not pass for a refusal.
        assert "internal fault" not in outcome.stderr, outcome.stderr
        return outcome

    yield run_command
    reporting.install(reporting.Reporter())


@pytest.fixture(scope="session")
def sample_data():
    return CHECKOUT / "sample_data"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real image sets beside the checkout; without it the test is skipped."""
    folder = CHECKOUT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"no real image sets in {folder}")
    return folder
