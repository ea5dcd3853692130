"""Download a file atomically, with retries and checksum verification."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from skewbench.io.limits import check_byte_count
from skewbench.utils.errors import InputError
from skewbench.utils.files import verify_file_digest, write_atomically

TIMEOUT_SECONDS = 60
RETRY_DELAYS_SECONDS = (1, 4, 15)
_RETRYABLE_STATUSES = (429, 502, 503, 504)


class HttpStatusError(InputError):
    """The server responded with an HTTP error status."""

    def __init__(self, message: str, status: int, body: bytes) -> None:
        super().__init__(message)
        self.status, self.body = status, body


def is_server_busy(error: HttpStatusError) -> bool:
    return error.status in _RETRYABLE_STATUSES


def download_file(
    url: str,
    destination: Path,
    checksums: dict[str, str],
    is_transient: Callable[[HttpStatusError], bool] = is_server_busy,
) -> None:
    """Download `url` to `destination`, retrying HTTP errors for which `is_transient` is true.

    `checksums` maps hashlib algorithm names to expected digests. A failed download leaves no file.
    """
    # urllib3's Retry cannot see the body, which alone marks OpenML's status 412 as transient.
    for delay_seconds in RETRY_DELAYS_SECONDS:
        try:
            return _download_once(url, destination, checksums)
        except HttpStatusError as error:
            if not is_transient(error):
                raise
            time.sleep(delay_seconds)
    return _download_once(url, destination, checksums)


def _download_once(url: str, destination: Path, checksums: dict[str, str]) -> None:
    import ssl

    import requests
    import urllib3

    if urlsplit(url).scheme not in ("http", "https"):
        raise InputError(f"{url} is not an http or https URL. For a local file, set 'path'.")
    try:
        # The body is read raw: some servers send a .gz file with `Content-Encoding: gzip`, and
        # its checksum is that of the compressed bytes.
        headers = {"Accept-Encoding": "identity"}
        # The system's store, unlike that of requests, has an institution's own authorities.
        system_store = ssl.get_default_verify_paths()
        verify: str | bool = system_store.cafile or system_store.capath or True
        with requests.get(
            url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS, verify=verify
        ) as response:
            if not response.ok:
                message, body = _format_failure(url, f"HTTP {response.status_code}"), b""
                with suppress(urllib3.exceptions.HTTPError):
                    body = response.raw.read(2**12)
                raise HttpStatusError(message, response.status_code, body)
            with write_atomically(destination) as temporary_path:
                with temporary_path.open("wb") as file:
                    for chunk in response.raw.stream(2**20, decode_content=False):
                        file.write(chunk)
                        check_byte_count(file.tell() + (response.raw.length_remaining or 0))
                for algorithm, expected in checksums.items():
                    verify_file_digest(temporary_path, expected, url, algorithm)
    except (OSError, UnicodeError, urllib3.exceptions.HTTPError) as error:
        raise InputError(_format_failure(url, error)) from error


def _format_failure(url: str, cause: object) -> str:
    return (
        f"Could not download {url}: {cause}. Check the URL and the connection, or download the "
        "file manually and set 'path'."
    )
