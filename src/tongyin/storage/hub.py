"""Fetch a model by its name on the Hugging Face hub. Only the files that loading reads are downloaded."""

import glob
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import HfApi, constants, snapshot_download
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import TongyinError, require_torch
from tongyin.storage.checksums import saved_checksums
from tongyin.storage.manifest import (
    CARD_FILE,
    CONFIG_FILE,
    MANIFEST,
    PICKLED_WEIGHTS_FILE,
    WEIGHTS_FILE,
    Manifest,
    loading_from,
    shards_of,
)

log = logging.getLogger(__name__)

# Settings, tokenizers and lists of files. They are small, and they say which large files are needed.
DESCRIPTIONS = ["*.json", "vocab.txt", "merges.txt", "*.model"]
TOKENIZERS = ("vocab.txt", "tokenizer.json", "vocab.json", "*.model")
HUB = "https://huggingface.co"
SECONDS_TO_ANSWER = 15.0
SECONDS_TO_ANSWER_IF_CACHED = 3.0


def fetch_model(name: str) -> Path:
    """Return the folder of a hub model, which is named `owner/repository` or `owner/repository/folder`.

    A cached base is used as it is. A model that tongyin saved may have been uploaded again, so the hub is asked.
    """
    parts = name.split("/")
    repository = "/".join(parts[:2])
    subfolder = "".join(f"{part}/" for part in parts[2:])
    if DEFAULT_BASE.endswith(f"/{name}"):  # the hub knows it by its short name too, but it would be cached twice
        repository = DEFAULT_BASE
    cached = _whole_in_cache(repository, subfolder)
    if cached and not _is_ours(cached):
        return cached
    try:
        # This call has a time limit and says why it failed, which `snapshot_download` does not.
        seconds = SECONDS_TO_ANSWER_IF_CACHED if cached else SECONDS_TO_ANSWER
        latest_commit = HfApi().model_info(repository, revision="main", timeout=seconds).sha
        if cached and latest_commit in cached.parts and (cached / MANIFEST).exists():
            return cached
        with _only_from_endpoint():
            folder = _download(repository, subfolder)
    except TongyinError:
        raise
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        if not cached:
            raise _not_fetched(name, error) from None
        log.info("Using the cached copy of %s, since the hub did not give it (%s).", name, _cause(error))
        return cached
    lacking = _lacking(folder)
    if lacking:
        raise TongyinError(f"{name} is on the Hugging Face hub, but has no {lacking[0]}, so it cannot be loaded.")
    return folder


def _whole_in_cache(repository: str, subfolder: str) -> Path | None:
    with suppress(OSError, ValueError):
        # Asked for no file, the client gives the folder however little of it is there.
        snapshot = snapshot_download(repository, allow_patterns=[], local_files_only=True)
        folder = Path(snapshot, subfolder)
        return None if _lacking(folder) else folder
    return None


def _is_ours(folder: Path) -> bool:
    """Return whether tongyin saved a model. transformers may have cached such a model without its manifest."""
    if (folder / MANIFEST).exists():
        return True
    with loading_from(folder):
        return "sound" in dict(json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8")))


def _require_model(repository: str, subfolder: str, files: Sequence[str]) -> None:
    """Refuse a place in a repository that holds no model, and name the folders that do."""
    if subfolder + CONFIG_FILE in files or subfolder + MANIFEST in files:
        return
    where = f" in {subfolder}" if subfolder else ""
    message = f"{repository} is on the Hugging Face hub, but has no {CONFIG_FILE}{where}."
    models = sorted(file.removesuffix(f"/{CONFIG_FILE}") for file in files if file.endswith(f"/{CONFIG_FILE}"))
    if models:
        names = ", ".join(f"{repository}/{model}" for model in models[:8])
        message += f" Name one of its folders: {names}."
    raise TongyinError(message)


def _download(repository: str, subfolder: str) -> Path:
    """Download a model's descriptions, and then the large files that they call for."""

    def fetch(patterns: Sequence[str], ignored: str | None = None) -> Path:
        # The client warns if no file matches, and one of these two always does.
        allowed = [subfolder + pattern for pattern in (CONFIG_FILE, MANIFEST, *patterns)]
        return Path(snapshot_download(repository, allow_patterns=allowed, ignore_patterns=ignored), subfolder)

    files = HfApi().list_repo_files(repository)
    _require_model(repository, subfolder, files)
    folder = fetch(DESCRIPTIONS, ignored=f"{subfolder}*/*")
    fetch([glob.escape(name) for name in _lacking(folder)])
    has_pickles = any(file.startswith(f"{subfolder}pytorch_model") and file.endswith(".bin") for file in files)
    if has_pickles and _lacking(folder) and not (folder / MANIFEST).exists():
        require_torch()  # which alone reads them
        fetch(["pytorch_model*.bin"], ignored=f"{subfolder}*/*")
    return folder


@contextmanager
def _only_from_endpoint() -> Iterator[None]:
    """Make a mirror serve the large files too, which it may otherwise leave to Xet servers that it does not mirror.

    The client has no argument for this, so its setting is changed for the length of the download.
    """
    was_disabled = constants.HF_HUB_DISABLE_XET
    constants.HF_HUB_DISABLE_XET = was_disabled or constants.ENDPOINT != HUB
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_XET = was_disabled


def _lacking(folder: Path) -> list[str]:
    """Return the files that loading needs and that the folder does not have."""
    needed = [name for name in saved_checksums(folder) if name != CARD_FILE]
    if not needed:
        manifest = Manifest.load(folder)
        needed = manifest.files() if manifest else [CONFIG_FILE, *_weights_of_base(folder)]
        if not any(any(folder.glob(pattern)) for pattern in TOKENIZERS):
            needed.append(TOKENIZERS[0])
    return [name for name in needed if not (folder / name).exists()]


def _weights_of_base(folder: Path) -> list[str]:
    """Return the files of a base's weights. These are safetensors, unless only the older format is all here."""
    safetensors = shards_of(folder, WEIGHTS_FILE) or [WEIGHTS_FILE]
    pickles = shards_of(folder, PICKLED_WEIGHTS_FILE) or [PICKLED_WEIGHTS_FILE]
    for names in (safetensors, pickles):
        if all((folder / name).exists() for name in names):
            return names
    return safetensors


def _cause(error: BaseException) -> str:
    """Return one line that says what happened. The client wraps that in advice for its own callers."""
    if isinstance(error, FileNotFoundError) and error.__cause__:
        error = error.__cause__
    return ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]]).rstrip(".")


def _not_fetched(name: str, error: Exception) -> TongyinError:
    start = f"{name} is not a folder here"
    if isinstance(error, GatedRepoError):
        return TongyinError(f"{start}, and it is gated on the hub. Accept its terms there, and set HF_TOKEN.")
    if isinstance(error, RepositoryNotFoundError):
        return TongyinError(
            f"{start}, and the hub at {constants.ENDPOINT} has no such model. Check the name and the network, "
            "and HF_ENDPOINT if you use a mirror. A private model needs HF_TOKEN."
        )
    if constants.HF_HUB_OFFLINE:
        return TongyinError(
            f"{start} and is not wholly in the cache, and HF_HUB_OFFLINE forbids downloading it. Unset that (and set "
            "HF_ENDPOINT to a mirror, if the hub is blocked), or give the path of a model folder."
        )
    return TongyinError(
        f"{start} and could not be fetched from the hub at {constants.ENDPOINT} ({_cause(error)}). "
        "Check the name and the network. Where the hub is blocked, as in mainland China, set HF_ENDPOINT to a mirror "
        "that you trust, such as https://hf-mirror.com. Or give the path of a model folder."
    )
