"""The command that adds an extra to this installation, from the source that it was installed from."""

import json
import shutil
import sys
from importlib.metadata import Distribution, distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname


def install_line(extra: str) -> str:
    installed = distribution("tongyin")
    return f"{_installer(installed)} {_requirement(installed, extra)}"


def _installer(installed: Distribution) -> str:
    """Return the command that installs here. The `pip` on the path is another environment's, unless this is active."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    if (installed.read_text("INSTALLER") or "").strip() == "uv":
        return f"uv pip install --python {python}"
    on_path = shutil.which("pip")
    is_active = on_path and Path(on_path).parent == Path(sys.executable).parent
    return "pip install" if is_active else f"{python} -m pip install"


def _requirement(installed: Distribution, extra: str) -> str:
    """Return what to install. Installers record the source in direct_url.json (PEP 610), unless it was an index."""
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    local = Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else None
    if not url or (local and not local.exists()):
        # pip takes the installed copy for this, and fetches only what the extra adds.
        return f'"tongyin[{extra}]=={installed.version}"'
    vcs = origin.get("vcs_info")
    if vcs:
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    elif local:
        option = "--editable " if origin.get("dir_info", {}).get("editable") else ""
        return f'{option}"{local}[{extra}]"'
    within = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return f'"tongyin[{extra}] @ {url}{within}"'
