"""`serve`: open the models and listen."""

import logging
import socket
import sys
from collections.abc import Sequence
from functools import partial
from ipaddress import ip_address
from os import PathLike
from pathlib import Path

from tongyin.errors import TongyinError, require_extra
from tongyin.inference.loading import load_parts
from tongyin.inference.predictor import Model
from tongyin.io.files import StrPath
from tongyin.storage.checksums import checksum_of_model
from tongyin.storage.folders import find_model

log = logging.getLogger(__name__)

# A thread that wants the interpreter waits this long for a busy one. A short request needs it dozens of times, so
# beside a long request Python's usual 5 ms would add up to more than the request's own work.
THREAD_SWITCH_SECONDS = 0.0002


def serve(
    models: StrPath | Sequence[StrPath],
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
) -> None:
    """Answer requests until interrupted, then finish those in flight. A pretrained BERT is served as a corrector.

    `hotwords` is a file, in `encoding`, for the requests that bring no list of their own. `allow_hosts` are the
    names under which a proxy offers the server, and `language` is for a pretrained BERT. No text is kept,
    unless `log_requests` names a file for it.
    """
    require_extra("serve", "fastapi", "uvicorn", "httptools", "prometheus_client")
    from tongyin.serving.guards import http_server
    from tongyin.serving.monitoring import RequestLog
    from tongyin.serving.routes import create_app

    given = [models] if isinstance(models, str | PathLike) else list(models)
    if not given:
        raise TongyinError("Name at least one model.")
    if log_requests is not None and Path(log_requests).suffix.lower() != ".jsonl":
        raise TongyinError(f"The log of requests is JSON Lines, so name it .jsonl, not {log_requests}.")
    requests = None if log_requests is None else RequestLog(Path(log_requests))
    with _listener(host, port) as listener:
        short = [Path(model).resolve().name for model in given]
        names = short if len(set(short)) == len(short) else list(map(str, given))
        load = partial(load_parts, language=language, source=source, backend=backend)
        folders = dict(zip(names, map(find_model, given), strict=True))
        loaded = {name: Model(*load(folder)) for name, folder in folders.items()}
        checksums = {name: checksum_of_model(folder) for name, folder in folders.items()}
        allowed, bound = [allow_hosts] if isinstance(allow_hosts, str) else allow_hosts, listener.getsockname()[0]
        own = {host.lower(), bound, "localhost", "127.0.0.1", "::1"} if ip_address(bound).is_loopback else None
        server = http_server(create_app(loaded, hotwords, encoding, own, allowed, checksums, requests))
        for model in loaded.values():  # the first answer builds tables, which no request should wait for
            model.predict([("你好", "你好") if model.pairs else "你好"], hotwords=["你好"])
        address = f"[{host}]" if ":" in host else host
        log.info("Serving %s at http://%s:%d", ", ".join(loaded), address, listener.getsockname()[1])
        usual = sys.getswitchinterval()
        sys.setswitchinterval(THREAD_SWITCH_SECONDS)
        try:
            server.run([listener])
        finally:
            sys.setswitchinterval(usual)


def _listener(host: str, port: int) -> socket.socket:
    """Opened first, so that a port in use is refused before the models load."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise TongyinError(f"Cannot listen on {host}, port {port} ({error}). Change --host or --port.") from None
    # Connections inherit this. Without it, each answer waits some 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
