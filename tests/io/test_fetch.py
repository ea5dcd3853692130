import gzip
import hashlib
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from finding_helpers import get_finding_messages

from skewbench.io import download, limits
from skewbench.io.fetch import fetch_data_file, fetch_source
from skewbench.loading.dataset_reader import read_dataset
from skewbench.utils.errors import InputError

ARFF = (
    b"@relation r\n@attribute g numeric\n@attribute CLASS {ALL,AML}\n@data\n1,ALL\n2,AML\n3,ALL\n"
)
SHA256 = hashlib.sha256(ARFF).hexdigest()


@pytest.fixture
def server(monkeypatch):
    state = SimpleNamespace(
        pages={"/d.arff": ARFF},
        requested_paths=[],
        queued_responses=[],
        shutdown_event=threading.Event(),
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requested_paths.append(self.path)
            if self.path == "/unresponsive":
                state.shutdown_event.wait()
                return
            default_status = 404 if self.path == "/absent" else 200
            body = state.pages.get(self.path, b"<html>")
            response = state.queued_responses.pop(0) if state.queued_responses else default_status
            status, body = response if isinstance(response, tuple) else (response, body)
            self.send_response(status)
            self.send_header("Content-Length", str(len(body) + (self.path == "/truncated")))
            if self.path.endswith(".gz"):
                self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        threading.Thread(target=http_server.serve_forever, args=(0.01,)).start()
        state.url = f"http://127.0.0.1:{http_server.server_port}"
        monkeypatch.setenv("SKEWBENCH_OPENML_URL", state.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "RETRY_DELAYS_SECONDS", (0, 0, 0))
        yield state
        state.shutdown_event.set()
        http_server.shutdown()


def serve_openml_metadata(server, md5, **extra_fields):
    description = {
        "url": f"{server.url}/d.arff",
        "md5_checksum": md5,
        "default_target_attribute": "CLASS",
        **extra_fields,
    }
    server.pages["/api/v1/json/data/7"] = json.dumps({"data_set_description": description}).encode()


def test_download_is_cached_until_file_is_corrupt(server, tmp_path):
    source = {"url": f"{server.url}/d.arff", "sha256": SHA256.upper()}
    path = fetch_data_file(source, tmp_path)
    assert (fetch_data_file(source, tmp_path), len(server.requested_paths)) == (path, 1)
    path.write_bytes(b"corrupt")
    assert fetch_data_file(source, tmp_path).read_bytes() == ARFF


@pytest.mark.parametrize(
    ("url_path", "message"),
    [
        ("/other", "not the expected file"),
        ("/absent", "404"),
        ("/truncated", "IncompleteRead"),
        ("/unresponsive", "timed out"),
    ],
)
def test_failed_download_leaves_no_file(url_path, message, server, tmp_path, monkeypatch):
    if url_path == "/unresponsive":
        monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(InputError, match=message):
        fetch_data_file({"url": server.url + url_path, "sha256": SHA256}, tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_gzip_content_encoding_is_not_decoded(server, tmp_path):
    content = server.pages["/d.arff.gz"] = gzip.compress(ARFF)
    source = {"url": f"{server.url}/d.arff.gz", "sha256": hashlib.sha256(content).hexdigest()}
    assert fetch_data_file(source, tmp_path).read_bytes() == content


def test_busy_server_is_retried_when_error_body_is_truncated(server, tmp_path):
    server.queued_responses = [503, 404]
    with pytest.raises(InputError, match="404"):
        fetch_data_file({"url": f"{server.url}/truncated", "sha256": SHA256}, tmp_path)


def test_download_above_size_limit_is_rejected(server, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="limit"):
        fetch_data_file({"url": f"{server.url}/d.arff", "sha256": SHA256}, tmp_path)


def test_invalid_source_is_rejected_before_any_request(server, tmp_path):
    with pytest.raises(InputError, match="sha256"):
        fetch_data_file({"url": server.url}, tmp_path)
    with pytest.raises(InputError, match="exactly one"):
        fetch_data_file({"url": server.url, "path": "a.csv"}, tmp_path)
    assert server.requested_paths == []


def test_openml_file_requires_label_and_is_cached(server, tmp_path, read):
    serve_openml_metadata(server, hashlib.md5(ARFF).hexdigest())
    with pytest.raises(InputError, match=r"--label.*CLASS"):
        fetch_data_file({"openml": 7}, tmp_path)
    for _ in range(2):
        path = fetch_data_file({"openml": 7, "label": "last"}, tmp_path)
    assert server.requested_paths == ["/api/v1/json/data/7", "/d.arff"]
    assert read(path, label="last").schema.labels == ["ALL", "AML"]


def test_busy_server_is_retried_a_limited_number_of_times(server, tmp_path):
    source = {"url": f"{server.url}/d.arff", "sha256": SHA256}
    server.queued_responses = [503] * 4
    with pytest.raises(InputError, match="503"):
        fetch_data_file(source, tmp_path)
    server.queued_responses = [503, 429]
    assert fetch_data_file(source, tmp_path).read_bytes() == ARFF
    assert len(server.requested_paths) == 4 + 3


@pytest.mark.parametrize("status", [404, 412])
def test_unknown_openml_id_fails_without_retry(status, server, tmp_path):
    server.queued_responses = [status]
    with pytest.raises(InputError, match="no public data set with the id 99"):
        fetch_source({"openml": 99}, tmp_path)
    assert len(server.requested_paths) == 1


@pytest.mark.parametrize(
    "body",
    [
        b'{"error":{"code":"107","message":"Database connection error."}}',
        b'<oml:error xmlns:oml="http://openml.org/openml"><oml:code>107</oml:code></oml:error>',
    ],
)
def test_openml_database_error_is_retried(body, server, tmp_path):
    serve_openml_metadata(server, hashlib.md5(ARFF).hexdigest())
    server.queued_responses = [(412, body)] * 4
    with pytest.raises(InputError, match="overloaded"):
        fetch_source({"openml": 7}, tmp_path)
    server.queued_responses = [(412, body)] * 2
    assert fetch_source({"openml": 7}, tmp_path)["label"] == "CLASS"


@pytest.mark.parametrize("status", ["active", "deactivated", "in_preparation"])
def test_openml_status_other_than_active_warns(status, server, tmp_path):
    serve_openml_metadata(server, hashlib.md5(ARFF).hexdigest(), status=status)
    messages = get_finding_messages(read_dataset(fetch_source({"openml": 7}, tmp_path)))
    assert any(f"status '{status}'" in message for message in messages) == (status != "active")


def serve_dataset_with_roles(server, **roles):
    names = ["key", "g", "later", "cost"]
    header = "@attribute CLASS {ALL,AML}\n" + "".join(f"@attribute {name} real\n" for name in names)
    server.pages["/d.arff"] = f"{header}@data\nALL,5,1,0,1\nAML,9,2,7,2\nALL,2,3,1,1\n".encode()
    serve_openml_metadata(server, hashlib.md5(server.pages["/d.arff"]).hexdigest(), **roles)


@pytest.mark.parametrize("ignored", [["later", "cost", "gone"], "later,cost", '"later","cost"'])
def test_openml_row_id_and_ignored_columns_are_excluded(ignored, server, tmp_path):
    serve_dataset_with_roles(server, row_id_attribute="key", ignore_attribute=ignored)
    source = json.loads(json.dumps(fetch_source({"openml": 7}, tmp_path)))
    dataset = read_dataset(source)
    assert (dataset.schema.columns, dataset.schema.labels) == (["g"], ["ALL", "AML"])
    assert "'key', 'later', 'cost'" in get_finding_messages(dataset)[0]
    assert read_dataset(source | {"keep": ["later"]}).schema.columns == ["g", "later"]


def test_multiple_openml_targets_require_label_and_are_not_features(server, tmp_path):
    serve_dataset_with_roles(server, default_target_attribute="CLASS,cost")
    with pytest.raises(InputError, match=r"--label.*'CLASS', 'cost'"):
        fetch_source({"openml": 7}, tmp_path)
    dataset = read_dataset(fetch_source({"openml": 7, "label": "cost"}, tmp_path))
    assert (dataset.schema.columns, dataset.schema.labels) == (["key", "g", "later"], ["1", "2"])


def test_fetch_module_does_not_import_pandas():
    code = "import sys, skewbench.io.fetch; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_invalid_openml_metadata_and_md5_mismatch_raise_input_error(server, tmp_path):
    with pytest.raises(InputError, match="invalid metadata for data set 7"):
        fetch_data_file({"openml": 7, "label": "last"}, tmp_path)
    serve_openml_metadata(server, "0" * 32)
    with pytest.raises(InputError, match="its md5"):
        fetch_data_file({"openml": 7, "label": "last"}, tmp_path)
