import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from shmlib.datasets import cache

CONTENT = b"time,f1\n" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/absent":
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(
            {"/good": CONTENT, "/cut": CONTENT[:100], "/other": CONTENT[::-1]}[self.path]
        )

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

    def register(*names):
        address = f"http://127.0.0.1:{server.server_port}"
        entries = {f"z24/{name}": cache.Entry(digest, f"{address}/{name}") for name in names}
        monkeypatch.setattr(cache, "registry", lambda: entries)
        return server.asked

    yield register
    server.shutdown()
    server.server_close()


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


def test_every_registered_folder_has_terms():
    assert {name.split("/")[0] for name in cache.registered()} == set(cache.TERMS)
