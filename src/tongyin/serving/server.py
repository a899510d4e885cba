"""`serve`: open the models and listen."""

import gc
import logging
import socket
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from ipaddress import ip_address
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tongyin.errors import TongyinError, require_extra
from tongyin.inference.loading import templates_in
from tongyin.io.files import StrPath
from tongyin.serving.opening import Opened, WatchedTemplates, open_folder

if TYPE_CHECKING:
    from tongyin.serving.service import Service

log = logging.getLogger(__name__)

# A thread that wants the interpreter waits this long for a busy one. A short request needs it dozens of times, so
# beside a long request Python's usual 5 ms would add up to more than the request's own work.
THREAD_SWITCH_SECONDS = 0.0002
HOME_MODEL = "home"


def serve(
    models: StrPath | Sequence[StrPath] = (),
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow_hosts: str | Sequence[str] = (),
    language: str | None = None,
    source: str = "typed",
    hotwords: StrPath | None = None,
    encoding: str = "utf-8",
    backend: str | None = None,
    log_requests: StrPath | None = None,
    wyoming: int | None = None,
    home_assistant: str | None = None,
) -> None:
    """Answer requests until interrupted, then finish those in flight. A pretrained BERT is served as a corrector.

    `hotwords` is a file, in `encoding`, for the requests that bring no list of their own. `allow_hosts` are the
    names under which a proxy offers the server, and `language` is for a pretrained BERT or for Home Assistant's
    templates. No text is kept, unless `log_requests` names a file for it.

    `wyoming` is a second port, on which an assistant answers as a Wyoming intent service. `home_assistant` is the
    address of one whose devices and rooms are the hot words, and whose token is in the variable HASS_TOKEN. Its
    built-in templates are then served, with any templates among `models` on top.
    """
    is_for_a_home = wyoming is not None or home_assistant is not None
    if is_for_a_home:
        require_extra("home-assistant", "wyoming", "home_assistant_intents", "websockets", "cachetools", "jinja2")
    require_extra("serve", "fastapi", "uvicorn", "httptools", "prometheus_client")
    from tongyin.serving.guards import http_server
    from tongyin.serving.monitoring import RequestLog
    from tongyin.serving.routes import create_app

    given = [models] if isinstance(models, str | PathLike) else list(models)
    if not given and home_assistant is None:
        raise TongyinError("Name at least one model, or give --home-assistant URL.")
    if hotwords is not None and home_assistant is not None:
        raise TongyinError("With --home-assistant the names are its own, so give them aliases there, not --hotwords.")
    if log_requests is not None and Path(log_requests).suffix.lower() != ".jsonl":
        raise TongyinError(f"The log of requests is JSON Lines, so name it .jsonl, not {log_requests}.")
    requests = None if log_requests is None else RequestLog(Path(log_requests))

    with ExitStack() as listeners:
        listener = listeners.enter_context(_listener(host, port, "--port"))
        voice = None if wyoming is None else listeners.enter_context(_listener(host, wyoming, "--wyoming"))
        options = {"language": language, "source": source, "backend": backend}
        if is_for_a_home:
            from tongyin.serving.home.setup import HomeService

            name = HOME_MODEL if home_assistant else _names(given)[0]
            home = HomeService(name, given, home_assistant, voice, hotwords, encoding, options)
            opened = {name: home.opened}
            companions = [home.run]
        else:
            opened, companions = _open_all(given, hotwords, encoding, options)
        bound = listener.getsockname()[0]
        app = create_app(
            {name: each.model for name, each in opened.items()},
            hotwords,
            encoding,
            own_hosts={host.lower(), bound, "localhost", "127.0.0.1", "::1"} if ip_address(bound).is_loopback else None,
            allowed_hosts=[allow_hosts] if isinstance(allow_hosts, str) else allow_hosts,
            checksums={name: each.checksum for name, each in opened.items()},
            requests=requests,
            companions=companions,
        )
        address = f"[{host}]" if ":" in host else host
        log.info("Serving %s at http://%s:%d", ", ".join(opened), address, listener.getsockname()[1])
        if voice:
            log.info("Listening for Wyoming at tcp://%s:%d", address, voice.getsockname()[1])
        with _without_stalls():
            http_server(app).run([listener])


@contextmanager
def _without_stalls() -> Iterator[None]:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(THREAD_SWITCH_SECONDS)
    # A full collection would walk the models' tables, and stop every request for a tenth of a second.
    gc.collect()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        sys.setswitchinterval(usual)


def _names(given: Sequence[StrPath]) -> list[str]:
    short = [Path(model).resolve().name for model in given]
    return short if len(set(short)) == len(short) else list(map(str, given))


def _open_all(
    given: Sequence[StrPath], hotwords: StrPath | None, encoding: str, options: Mapping[str, Any]
) -> tuple[dict[str, Opened], list[Any]]:
    """Return the models by name, and the tasks that watch those made of templates."""
    opened = {}
    watchers = []
    for name, model in zip(_names(given), given, strict=True):
        if templates_in(model, encoding):
            templates = WatchedTemplates([model], encoding, hotwords)
            opened[name] = templates.open()
            watchers.append(partial(_watch, name, templates))
        else:
            opened[name] = open_folder(model, **options)
    return opened, watchers


async def _watch(name: str, templates: WatchedTemplates, service: "Service") -> None:
    await templates.follow(lambda opened: service.replace_model(name, opened.model, opened.checksum))


def _listener(host: str, port: int, option: str) -> socket.socket:
    """Open a listening socket. This comes first, so that a port in use is refused before the models load."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise TongyinError(f"Cannot listen on {host}, port {port} ({error}). Change --host or {option}.") from None
    # Connections inherit this. Without it, each answer waits some 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
