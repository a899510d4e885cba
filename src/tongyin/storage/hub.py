"""Models by their name on the Hugging Face hub. Only the files that loading reads are downloaded."""

import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

import huggingface_hub
from huggingface_hub import constants
from huggingface_hub.errors import GatedRepoError, RemoteEntryNotFoundError, RepositoryNotFoundError

from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import TongyinError, require_torch
from tongyin.storage.checksums import saved_checksums
from tongyin.storage.manifest import (
    CARD_FILE,
    CONFIG_FILE,
    MANIFEST,
    WEIGHTS_FILE,
    Manifest,
    loading_from,
)

log = logging.getLogger(__name__)

# Settings, tokenizers and lists of files. They are small, and they say which large files are needed.
DESCRIPTIONS = ["*.json", "vocab.txt", "merges.txt", "*.model"]
TOKENIZERS = ("vocab.txt", "tokenizer.json", "vocab.json", "*.model")
OLDER_WEIGHTS_FILE = "pytorch_model.bin"
HUB = "https://huggingface.co"
SECONDS_TO_ANSWER = 15.0
SECONDS_TO_ANSWER_IF_CACHED = 3.0


def fetch_model(name: str) -> Path:
    """A cached base is used as it is. A model that tongyin saved may have been uploaded again, so the hub is asked.

    In `owner/repository/folder`, the model is in a folder of the repository.
    """
    owner, *rest = name.split("/")
    repository, subfolder = "/".join([owner, *rest[:1]]), "".join(f"{part}/" for part in rest[1:])
    # The hub knows the default by its short name too, but would download and keep it twice.
    repository = DEFAULT_BASE if DEFAULT_BASE.endswith(f"/{name}") else repository
    cached = _whole_in_cache(repository, subfolder)
    if cached and not _is_ours(cached):
        return cached
    try:
        folder = _download(repository, subfolder, SECONDS_TO_ANSWER_IF_CACHED if cached else SECONDS_TO_ANSWER)
    except TongyinError:
        raise
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        if not cached:
            raise _not_fetched(name, error) from None
        log.info("Using the cached copy of %s, since the hub did not give it (%s).", name, _cause(error))
        return cached
    if lacking := _lacking(folder):
        raise TongyinError(f"{name} is on the Hugging Face hub, but has no {lacking[0]}, so it cannot be loaded.")
    return folder


def _whole_in_cache(repository: str, subfolder: str) -> Path | None:
    with suppress(OSError, ValueError):
        # Asked for no file, the client gives the folder however little of it is there.
        snapshot = huggingface_hub.snapshot_download(repository, allow_patterns=[], local_files_only=True)
        folder = Path(snapshot, subfolder)
        return None if _lacking(folder) else folder
    return None


def _is_ours(folder: Path) -> bool:
    """transformers may have cached one of ours without its manifest."""
    return (folder / MANIFEST).exists() or "sound" in _read(folder, CONFIG_FILE)


def _download(repository: str, subfolder: str, seconds: float) -> Path:
    """File by file: `snapshot_download` has no time limit, hides why it failed, and needs a route that mirrors lack."""
    if constants.ENDPOINT != HUB:  # a mirror may pass on the hub's pointers to Xet servers, which it does not mirror
        constants.HF_HUB_DISABLE_XET = True
    hub = huggingface_hub.HfApi()
    listed = hub.model_info(repository, revision="main", timeout=seconds).siblings
    everything = [file.rfilename for file in listed] if listed else hub.list_repo_files(repository)
    offered = [name.removeprefix(subfolder) for name in everything if name.startswith(subfolder)]

    def fetch(names: Iterable[str]) -> list[Path]:
        paths = []
        for name in set(names) & set(offered):
            with suppress(RemoteEntryNotFoundError):  # a mirror may list more than it keeps
                paths.append(Path(hub.hf_hub_download(repository, subfolder + name)))
        return paths

    def matching(*patterns: str) -> list[str]:
        return [name for name in offered if "/" not in name and any(fnmatchcase(name, each) for each in patterns)]

    descriptions = fetch(matching(*DESCRIPTIONS)) if {CONFIG_FILE, MANIFEST} & set(offered) else []
    if not descriptions:
        models = sorted(name.removesuffix(f"/{CONFIG_FILE}") for name in everything if name.endswith(f"/{CONFIG_FILE}"))
        advice = f" Name one of its folders: {', '.join(f'{repository}/{each}' for each in models[:8])}." * bool(models)
        where = f" in {subfolder}" * bool(subfolder)
        raise TongyinError(f"{repository} is on the Hugging Face hub, but has no {CONFIG_FILE}{where}.{advice}")
    folder = descriptions[0].parent
    fetch(_lacking(folder))
    if _lacking(folder) and not (folder / MANIFEST).exists():
        if pickled := matching("pytorch_model*.bin"):
            require_torch()  # which alone reads them
        fetch(pickled)
    return folder


def _lacking(folder: Path) -> list[str]:
    """The files that loading needs and that the folder does not have."""
    if not (needed := [name for name in saved_checksums(folder) if name != CARD_FILE]):
        manifest = Manifest.load(folder)
        needed = manifest.files() if manifest else [CONFIG_FILE, *_weights_of_base(folder)]
        if not any(any(folder.glob(pattern)) for pattern in TOKENIZERS):
            needed.append(TOKENIZERS[0])
    return [name for name in needed if not (folder / name).exists()]


def _weights_of_base(folder: Path) -> list[str]:
    """One file, or the shards that an index names. Safetensors are asked for, unless the older format is all here."""
    formats = [
        sorted(set(_read(folder, index)["weight_map"].values())) if (folder / index).exists() else [name]
        for name, index in ((name, f"{name}.index.json") for name in (WEIGHTS_FILE, OLDER_WEIGHTS_FILE))
    ]
    return next((names for names in formats if all((folder / name).exists() for name in names)), formats[0])


def _read(folder: Path, name: str) -> dict:
    with loading_from(folder):
        return dict(json.loads((folder / name).read_text(encoding="utf-8")))


def _cause(error: BaseException) -> str:
    """The client wraps the error that says what happened in advice for its own callers."""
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
