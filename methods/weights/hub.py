"""Files of a Hugging Face repository, from the cache or downloaded."""

import re
from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

from methods.core.errors import SetupError

OPEN_CLIP = "open_clip:"
"""Before a repository that has the weights in several layouts, it chooses open_clip's."""
_LONGEST_CAUSE = 300


class WeightsAbsent(SetupError):
    """The weights are not on this machine, and were not to be downloaded."""


class NotInRepository(SetupError):
    """The hub answered, and has no such file."""


def repository_and_revision(backbone: str) -> tuple[str, str | None]:
    repository, _, revision = backbone.removeprefix(OPEN_CLIP).partition("@")
    return repository, revision or None


def hub_file(backbone: str, names: tuple[str, ...], download: bool = True) -> Path:
    """Return the first of these files that is cached, or else the first that the repository has."""
    repository, revision = repository_and_revision(backbone)
    try:
        cached = {name: huggingface_hub.try_to_load_from_cache(repository, name, revision=revision) for name in names}
    except ValueError as error:
        raise SetupError(f"the backbone {repository!r} is neither a path nor a Hugging Face repository") from error
    if paths := [path for path in cached.values() if isinstance(path, str)]:
        return Path(paths[0])
    if not download:
        raise WeightsAbsent(f"{repository} is not downloaded yet")
    for name in names:
        try:
            return Path(huggingface_hub.hf_hub_download(repository, name, revision=revision))
        # The hub passes on the errors of its HTTP, proxy and Xet clients, which share no base class.
        except Exception as error:
            # Offline, the cache still knows which files the hub has said are absent.
            is_unknown = isinstance(error, LocalEntryNotFoundError) and cached[name] is None
            if is_unknown or not isinstance(error, EntryNotFoundError):
                raise SetupError(_failure(repository, name, error)) from error
    raise NotInRepository(f"the repository {repository} has no {' and no '.join(names)}")


def _failure(repository: str, name: str, error: BaseException) -> str:
    if isinstance(error, LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    response = getattr(error, "response", None)
    cause = " ".join(str(error).split())[:_LONGEST_CAUSE] or type(error).__name__
    if response is not None:
        cause = f"HTTP {response.status_code}: {response.headers.get('X-Error-Message') or cause}"
    if getattr(response, "status_code", None) in (401, 403, 404):
        advice = (
            "Check the name and your token (HF_TOKEN, or `hf auth login`). A public model needs no token, "
            "and a gated one needs its terms accepted."
        )
    elif isinstance(error, RuntimeError) or re.search("xet|/cas/", f"{type(error).__name__} {cause}", re.IGNORECASE):
        advice = "If this network refuses Xet transfers, set HF_HUB_DISABLE_XET=1."
    else:
        advice = "Check the connection and any proxy, and try again."
    return (
        f"could not download {name} of {repository} from {huggingface_hub.constants.ENDPOINT} ({cause}). {advice} "
        f"Or run `hf download {repository}` on a machine with access, and copy its Hugging Face cache here (HF_HOME) "
        "or give the downloaded folder as --backbone. --profile cpu uses another backbone."
    )
