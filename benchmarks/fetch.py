"""Downloads a benchmark's archive. Only a file with the right checksum ever gets its final name."""

import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.errors import DataError
from benchmarks.files import file_digest
from benchmarks.limits import MAX_ARCHIVE_BYTES
from benchmarks.locks import holding
from benchmarks.sources.archives import is_web_page
from benchmarks.spec import Download

RETRIES = 3
FIRST_WAIT_SECONDS = 1.0


def checksum_problem(path: Path, download: Download, cache_dir: Path | None = None) -> str | None:
    algorithm, expected = download.checksum
    found = file_digest(path, algorithm, cache_dir)
    if found == expected:
        return None
    return "it is a web page, not an archive" if is_web_page(path) else f"its {algorithm} is {found}, not {expected}"


def fetch(download: Download, target: Path, add_command: str, say: Callable[[str], None], home_page: str = "") -> None:
    unfinished = target.with_name(f".{target.name}.download")
    with holding(target.with_name(f".{target.name}.lock"), say):
        if target.exists():
            return
        unfinished.mkdir(exist_ok=True)
        archive, problems = unfinished / target.name, []
        for url in (download.url, *download.mirrors):
            say(f"From {url}")
            if not (problem := _transfer(url, download, archive, say) or checksum_problem(archive, download)):
                archive.replace(target)
                shutil.rmtree(unfinished)
                return
            archive.unlink(missing_ok=True)
            problems.append(f"{url}: {problem}")
        if not (resumable := _longest_part(unfinished)):
            unfinished.rmdir()
    at_home = f"\nIf the link has moved, look on the data's home page: {home_page}" if home_page else ""
    raise DataError(
        f"could not fetch {download.filename} from {'; nor from '.join(problems)}.\n"
        f"Run the command again {'to resume' if resumable else 'later'}, or download it in a browser and then run:\n"
        f"  {add_command}{at_home}"
    )


def _transfer(url: str, download: Download, archive: Path, say: Callable[[str], None]) -> str | None:
    """Download the archive from one link, with retries. Return what went wrong, or None."""
    from gdown.exceptions import DownloadError

    for attempt in range(RETRIES + 1):
        # Interrupted at 100%, the part is the whole, and no server has a further byte to send.
        if (part := _longest_part(archive.parent)) and not checksum_problem(part, download):
            part.replace(archive)
            break
        try:
            _download(url, archive, say, may_start_over=attempt == RETRIES)
            break
        except OverflowError:
            for part in archive.parent.iterdir():
                part.unlink()
            return f"it is larger than the limit of {MAX_ARCHIVE_BYTES / 1e9:g} GB"
        except (DownloadError, OSError) as error:
            problem = " ".join(str(error).split())[:200].rstrip(".")
            if attempt == RETRIES or not _may_pass(error):
                return problem
            say(f"  Trying again after: {problem}")
            time.sleep(FIRST_WAIT_SECONDS * 2**attempt)
    return None


def _may_pass(error: Exception) -> bool:
    """Return whether a retry may help. gdown does not tell Drive's 429 from its other refusals, so all count."""
    from gdown.exceptions import DownloadError
    from requests import ConnectionError, HTTPError, Timeout

    if isinstance(error, HTTPError) and error.response is not None:
        return error.response.status_code in (408, 429) or error.response.status_code >= 500
    return isinstance(error, DownloadError | ConnectionError | Timeout)


def _longest_part(folder: Path) -> Path | None:
    """Return the longest unfinished download, and remove the others, since gdown resumes only a lone one."""
    parts = sorted(folder.iterdir(), key=lambda part: part.stat().st_size)
    longest = parts.pop() if parts and parts[-1].stat().st_size else None
    for part in parts:
        part.unlink()
    return longest


def _download(url: str, archive: Path, say: Callable[[str], None], may_start_over: bool) -> None:
    import gdown
    from gdown.exceptions import DownloadError

    shown = 0

    def watch(done: int, total: int | None) -> None:
        nonlocal shown
        if max(done, total or 0) > MAX_ARCHIVE_BYTES:
            raise OverflowError
        if done - shown >= (total / 20 if total else 10**8) or done == total:
            shown = done
            say(f"  {done / 1e6:,.0f} MB" + (f" of {total / 1e6:,.0f} ({done / total:.0%})" if total else ""))

    get = partial(gdown.download, url, str(archive), quiet=True, use_cookies=False, timeout=60, progress=watch)
    try:
        get(resume=True)
    except DownloadError as error:
        # gdown says the same of a busy server and of one that cannot resume, so the part stays until it is overtaken.
        if not (may_start_over and "byte range" in str(error)):
            raise
        say("  The server does not resume, so the download starts again")
        get(resume=False)
