"""Where the networks come from: a folder, or a hub, which here is a server of the test's own."""

import hashlib
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from toy_faces import MANIFEST, portrait

from srcli.vision.models import SFACE, YUNET

# The command, with the toy networks' checksums in place of the real ones.
WITH_TOY_PINS = """import sys
from srcli.cli.main import main
from srcli.vision import models
models.YUNET = models.YUNET._replace(sha256=sys.argv.pop(1))
models.SFACE = models.SFACE._replace(sha256=sys.argv.pop(1))
main()"""


@pytest.fixture
def hub(toy_models, tmp_path):
    """A function that enrolls a photograph in a new process, with `files` served and `requests`."""
    files = {
        f"/{pin.repository}/resolve/{pin.revision}/{pin.name}": (toy_models / name).read_bytes()
        for pin, name in ((YUNET, "detector.onnx"), (SFACE, "embedder.onnx"))
    }
    pins, requests = [hashlib.sha256(each).hexdigest() for each in files.values()], []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.path, self.headers["Authorization"]))
            if self.path not in files:
                return self.send_error(403)
            self.send_response(200)
            self.send_header("Content-Length", len(files[self.path]))
            self.send_header("ETag", hashlib.sha256(files[self.path]).hexdigest())
            self.send_header("X-Repo-Commit", self.path.split("/")[4])
            return self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(files.get(self.path, b""))

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (home := tmp_path / "home").mkdir()
    portrait(1).save(tmp_path / "a.png")
    environment = {
        **{name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ},
        **{"HOME": home, "HF_HOME": tmp_path / "hf", "HF_TOKEN": "hf_toy"},
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "PYTHONPATH": Path(__file__).parents[2],
    }

    def enroll(*options):
        command = [
            sys.executable,
            "-c",
            WITH_TOY_PINS,
            *pins,
            "enroll",
            "g.h5",
            "a.png",
            "--label=ada",
        ]
        return subprocess.run(
            [*command, *options], env=environment, cwd=tmp_path, capture_output=True, text=True
        )

    enroll.files, enroll.requests, enroll.home = files, requests, home
    yield enroll
    server.shutdown()


def test_the_networks_are_fetched_once_and_nothing_else_is_sent(hub):
    first = hub("--faces")
    assert first.returncode == 0, first.stderr
    assert [line.split()[:2] for line in first.stderr.splitlines()[:2]] == 2 * [
        ["srcli:", "downloading"]
    ]
    assert set(hub.requests) == {(path, None) for path in hub.files}
    hub.requests.clear()
    assert (hub().returncode, hub.requests) == (0, [])
    # With its telemetry on, ONNX Runtime would keep a device id here.
    assert not list(hub.home.rglob("Microsoft"))


def test_a_file_with_another_checksum_is_not_run(hub):
    hub.files[next(iter(hub.files))] += b"\0"
    result = hub("--faces")
    assert result.returncode == 2
    assert "wrong SHA-256" in result.stderr


def test_without_the_hub_the_error_names_the_files_and_the_option(hub):
    hub.files.clear()
    result = hub("--faces")
    assert result.returncode == 2
    assert all(
        part in result.stderr.splitlines()[-1] for part in (YUNET.name, SFACE.name, "--models")
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("threshold = 0.333", "", "'threshold' is missing"),
        ("0.333", "33", "out of range"),
        ("[64, 64, 64]", "[0, 64, 64]", "out of range"),
        ("[160, 160, 160]", '"grey"', "three numbers each"),
        ("[embedder]", "[embedder", "models.toml"),
        ("embedder.onnx", "absent.onnx", "absent.onnx"),
        ("embedder.onnx", "detector.onnx", "does not run as an embedder"),
        ("detector.onnx", "embedder.onnx", "does not run as a YuNet"),
        ("detector.onnx", "models.toml", "does not run as a YuNet"),
    ],
)
def test_a_bad_models_folder_gets_one_line(cli, toy_models, tmp_path, old, new, cause):
    folder = shutil.copytree(toy_models, tmp_path / "models")
    (folder / "models.toml").write_text(MANIFEST.replace(old, new))
    portrait(1).save(tmp_path / "a.png")
    result = cli(
        "enroll", tmp_path / "g.h5", tmp_path / "a.png", "--label=a", "--faces", "--models", folder
    )
    assert result.status == 2
    [line] = result.stderr.splitlines()
    assert cause in line
