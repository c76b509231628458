"""Downloads a benchmark's archive. Only a file with the right checksum ever gets its final name."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from benchmarks.errors import DataError
from benchmarks.files import file_digest
from benchmarks.limits import MAX_ARCHIVE_BYTES
from benchmarks.sources.archives import is_web_page
from benchmarks.spec import Download, Spec

RETRIES = 3
FIRST_WAIT_SECONDS = 1.0


def checksum_problem(path: Path, download: Download, cache_dir: Path | None = None) -> str | None:
    algorithm, expected = download.checksum
    found = file_digest(path, algorithm, cache_dir)
    if found == expected:
        return None
    return "it is a web page, not an archive" if is_web_page(path) else f"its {algorithm} is {found}, not {expected}"


def fetch(spec: Spec, target: Path, add_command: str, say: Callable[[str], None]) -> None:
    download = spec.download
    assert download is not None
    unfinished = target.with_name(f".{target.name}.download")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        if target.exists():
            return
        say(f"Fetching {spec.title or spec.name} from {download.url}\nSource: {spec.source}\nTerms: {spec.terms}")
        unfinished.mkdir(exist_ok=True)
        archive = unfinished / target.name
        problem = _transfer(download, archive, say)
        if problem is None and (problem := checksum_problem(archive, download)) is None:
            archive.replace(target)
        resumable = not archive.exists() and any(part.stat().st_size for part in unfinished.iterdir())
        if not resumable:
            shutil.rmtree(unfinished)
    if problem:
        raise DataError(
            f"could not fetch {spec.name}: {problem}.\n"
            f"Run the command again{' to resume' if resumable else ' later'}, or download {download.url} "
            f"in a browser and then run:\n  {add_command}"
        )


def _transfer(download: Download, archive: Path, say: Callable[[str], None]) -> str | None:
    """Returns what went wrong."""
    from gdown.exceptions import DownloadError

    for attempt in range(RETRIES + 1):
        try:
            _resume(download, archive, say)
        except OverflowError:
            _discard_parts(archive)
            return f"it is larger than the limit of {MAX_ARCHIVE_BYTES / 1e9:g} GB"
        except (DownloadError, OSError) as error:
            problem = " ".join(str(error).split())[:200].rstrip(".")
            if attempt == RETRIES or not _may_pass(error):
                return problem
            say(f"  Trying again after: {problem}")
            time.sleep(FIRST_WAIT_SECONDS * 2**attempt)
        else:
            break
    return None


def _may_pass(error: Exception) -> bool:
    from gdown.exceptions import DownloadError, FileURLRetrievalError
    from requests import ConnectionError, HTTPError, Timeout

    if isinstance(error, HTTPError) and error.response is not None:
        return error.response.status_code in (408, 429) or error.response.status_code >= 500
    return isinstance(error, DownloadError | ConnectionError | Timeout) and not isinstance(error, FileURLRetrievalError)


def _discard_parts(archive: Path) -> None:
    for part in archive.parent.iterdir():
        part.unlink()


def _resume(download: Download, archive: Path, say: Callable[[str], None]) -> None:
    from gdown.exceptions import DownloadError

    # Interrupted at 100%, the part is the whole, and no server has a further byte to send.
    for part in list(archive.parent.iterdir()):
        if checksum_problem(part, download) is None:
            part.replace(archive)
            return
    try:
        _download(download.url, archive, say)
    except DownloadError as error:
        if "byte range" not in str(error):
            raise
        say("  The server cannot resume, so the download starts again")
        _discard_parts(archive)
        _download(download.url, archive, say)


def _download(url: str, archive: Path, say: Callable[[str], None]) -> None:
    import gdown

    shown = 0

    def watch(done: int, total: int | None) -> None:
        nonlocal shown
        if max(done, total or 0) > MAX_ARCHIVE_BYTES:
            raise OverflowError
        if done - shown >= (total / 20 if total else 10**8) or done == total:
            shown = done
            say(f"  {done / 1e6:,.0f} MB" + (f" of {total / 1e6:,.0f} ({done / total:.0%})" if total else ""))

    gdown.download(url, str(archive), quiet=True, resume=True, use_cookies=False, timeout=60, progress=watch)
