"""Downloads a benchmark's archive. Only a file with the right checksum ever gets its final name."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from benchmarks.errors import DataError
from benchmarks.files import file_digest
from benchmarks.limits import MAX_ARCHIVE_BYTES
from benchmarks.sources.archives import is_web_page
from benchmarks.spec import Download, Spec

RETRIES = 3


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
        problem = _transfer(download.url, archive, say)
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


def _transfer(url: str, archive: Path, say: Callable[[str], None]) -> str | None:
    """Returns what went wrong."""
    import gdown

    shown = 0

    def watch(done: int, total: int | None) -> None:
        nonlocal shown
        if max(done, total or 0) > MAX_ARCHIVE_BYTES:
            raise OverflowError
        if done - shown >= (total / 20 if total else 10**8) or done == total:
            shown = done
            say(f"  {done / 1e6:,.0f} MB" + (f" of {total / 1e6:,.0f} ({done / total:.0%})" if total else ""))

    try:
        gdown.download(
            url, str(archive), quiet=True, resume=True, use_cookies=False, retries=RETRIES, timeout=60, progress=watch
        )
    except OverflowError:
        for part in archive.parent.iterdir():
            part.unlink()
        return f"it is larger than the limit of {MAX_ARCHIVE_BYTES / 1e9:g} GB"
    except (gdown.exceptions.DownloadError, OSError) as error:
        return " ".join(str(error).split())[:200].rstrip(".")
    return None
