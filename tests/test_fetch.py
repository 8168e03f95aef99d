import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from shmlib.datasets import cache, catalogue, download

CONTENT = b"time,f1\n" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/absent":
            return self.send_error(404)
        if self.server.refusals:
            status, wait = self.server.refusals.pop(0)
            self.send_response(status)
            if wait:
                self.send_header("Retry-After", wait)
            return self.end_headers()
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"/cut": CONTENT[:100], "/other": CONTENT[::-1]}.get(self.path, CONTENT))

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Replace the registry by files on a loopback server, and return its log of requests."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.asked = []
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("SHMLIB_DATA", str(tmp_path))
    digest = hashlib.sha256(CONTENT).hexdigest()

    def register(*names, refusals=(), port=server.server_port):
        server.refusals = list(refusals)
        address = f"http://127.0.0.1:{port}"
        entries = {f"z24/{name}": cache.Entry(digest, f"{address}/{name}") for name in names}
        monkeypatch.setattr(cache, "registry", lambda: entries)
        return server.asked

    yield register
    server.shutdown()
    server.server_close()


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the retries would have slept."""
    slept = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", slept.append)
    return slept


def test_fetch_shows_terms_and_downloads_once(serve, run_cli, tmp_path):
    asked = serve("good")
    status, out, err = run_cli("fetch")
    assert status == 0
    assert "non-commercial" in out
    assert "1/1" in err
    assert (tmp_path / "z24/good").read_bytes() == CONTENT
    assert run_cli("fetch")[0] == 0
    assert asked == ["/good"]


@pytest.mark.parametrize("fault", ["absent", "cut", "other"])
def test_failure_leaves_nothing_and_says_where_to_put_a_copy(serve, run_cli, tmp_path, fault):
    serve(fault, "good")
    status, _, err = run_cli("fetch")
    assert status == 1
    assert f"Put a copy at {tmp_path / 'z24' / fault} by hand" in err
    assert [path.name for path in (tmp_path / "z24").iterdir()] == ["good"]


def test_an_edited_file_is_not_overwritten(serve, run_cli, tmp_path):
    serve("good")
    (tmp_path / "z24").mkdir()
    (tmp_path / "z24/good").write_text("my edits")
    status, _, err = run_cli("fetch")
    assert status == 1
    assert "wrong SHA-256" in err
    assert (tmp_path / "z24/good").read_text() == "my edits"


def test_a_busy_host_gets_the_pause_that_it_asks_for(serve, run_cli, waits):
    asked = serve("a", "b", refusals=[(429, "7"), (503, "11")])
    assert run_cli("fetch")[0] == 0
    assert waits == [7, 11]
    assert asked == ["/a", "/a", "/a", "/b"]


@pytest.mark.parametrize(
    ("refusal", "requests", "advice"),
    [
        ((429, "7"), download.RETRIES.total + 1, "again in 7 seconds"),
        ((429, None), download.RETRIES.total + 1, "again later"),
        ((429, "3600"), 1, "again in 3600 seconds"),
        ((429, "Fri, 01 Jan 2100 00:00:00 GMT"), 1, "again after Fri, 01 Jan 2100"),
        ((403, None), 1, "again later"),
    ],
)
def test_a_refusing_host_stops_the_run(serve, run_cli, waits, refusal, requests, advice):
    asked = serve(*"abcdef", refusals=[refusal] * 100)
    status, _, err = run_cli("fetch")
    assert status == 1
    assert asked == ["/a"] * requests
    assert err.count("shmlib: ") == err.count(f"HTTP {refusal[0]}") == 1
    assert advice in err
    assert "6 of 6 files" in err
    assert max(waits, default=0) <= download.LONGEST_WAIT


def test_a_host_out_of_reach_stops_the_run(serve, run_cli, waits):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        serve("a", "b", port=deaf.getsockname()[1])
        status, _, err = run_cli("fetch")
    assert status == 1
    assert "Stopped at z24/a: the host cannot be reached" in err


def test_many_failed_files_make_one_message(serve, run_cli):
    serve("absent", "cut", "other", "good")
    _, _, err = run_cli("fetch")
    assert err.count("Could not download") == 1
    assert "3 of 4 files" in err


def test_the_structures_records_come_first():
    folders = list(dict.fromkeys(name.split("/")[0] for name in cache.registered()))
    assert folders[: len(catalogue.NAMES)] == [name.lower() for name in catalogue.NAMES]


def test_every_registered_folder_has_terms():
    assert {name.split("/")[0] for name in cache.registered()} == set(catalogue.TERMS)
