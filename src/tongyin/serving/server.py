"""`serve`: open the models and listen."""

import logging
import socket
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from tongyin.errors import TongyinError, require_extra
from tongyin.formats.files import StrPath
from tongyin.inference.loading import load_any

log = logging.getLogger(__name__)


def serve(
    models: StrPath | Sequence[StrPath], *, host: str = "127.0.0.1", port: int = 8000, source: str = "typed"
) -> None:
    """Answer requests until interrupted, then finish those in flight. A pretrained BERT is served as a corrector."""
    require_extra("serve", "fastapi", "uvicorn")
    import uvicorn

    from tongyin.serving.routes import create_app

    given = [models] if isinstance(models, str | PathLike) else list(models)
    if not given:
        raise TongyinError("Name at least one model.")
    with _listener(host, port) as listener:
        short = [Path(model).resolve().name for model in given]
        names = short if len(set(short)) == len(short) else list(map(str, given))
        loaded = {name: load_any(model, source=source) for name, model in zip(names, given, strict=True)}
        for model in loaded.values():  # the first answer builds tables, which no request should wait for
            model.predict([("你好", "你好") if model.pairs else "你好"])
        address = f"[{host}]" if ":" in host else host
        log.info("Serving %s at http://%s:%d", ", ".join(loaded), address, listener.getsockname()[1])
        uvicorn.Server(uvicorn.Config(create_app(loaded), log_level="warning")).run([listener])


def _listener(host: str, port: int) -> socket.socket:
    """Opened first, so that a port in use is refused before the models load."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise TongyinError(f"Cannot listen on {host}, port {port} ({error}). Change --host or --port.") from None
    # Connections inherit this. Without it, each answer waits some 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
