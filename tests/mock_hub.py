"""A Hugging Face hub on the loopback address, with the few routes that uploading and downloading a model use."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants, hf_api


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Routes)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}
        self.requests = []
        self.downloads = []
        self.outage = None
        self.closing = threading.Event()
        self.listed_only = []
        self.points_to_xet = False  # as a mirror does that passes on the hub's headers

    def put(self, name, folder):
        files = (path for path in folder.rglob("*") if path.is_file())
        self.repositories[name] = {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    def commit(self, name):
        return hashlib.sha1(repr(sorted(self.repositories[name].items())).encode()).hexdigest()


class Routes(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_GET(self):
        hub = self.server
        hub.requests.append(self.path)
        if hub.outage == "stalls":
            hub.closing.wait()
        if hub.outage:
            return None
        route = r"(?:/api/models)?/([^/]+/[^/]+)(?:/(revision|tree|resolve)/[^/]+/?(.*))?"
        found = re.fullmatch(route, unquote(urlsplit(self.path).path))
        if not found or found[1] not in hub.repositories:
            return self.send({}, 404, X_Error_Code="RepoNotFound")
        name, action, path = found.groups()
        files = hub.repositories[name]
        commit = hub.commit(name)
        tags = {each: hashlib.sha1(content).hexdigest() for each, content in files.items()}
        if action == "tree":
            return self.send([{"type": "file", "path": p, "size": len(files[p]), "oid": tags[p]} for p in files])
        if action != "resolve":
            return self.send(
                {"id": name, "sha": commit, "siblings": [{"rfilename": each} for each in [*files, *hub.listed_only]]}
            )
        if path not in files:
            return self.send({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        if self.command == "GET":
            hub.downloads.append(path)
        xet = {"X_Xet_Hash": "0" * 64, "X_Xet_Refresh_Route": f"{hub.url}/xet"} if hub.points_to_xet else {}
        return self.send(files[path], ETag=f'"{tags[path]}"', X_Repo_Commit=commit, **xet)

    do_HEAD = do_GET

    def do_POST(self):
        hub = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/validate-yaml"):
            return self.send({})
        name, action = re.match(r"/api/models/([^/]+/[^/]+)/(\w+)", self.path).groups()
        if action == "preupload":
            asked = json.loads(body)["files"]
            return self.send({"files": [each | {"uploadMode": "regular", "shouldIgnore": False} for each in asked]})
        files = hub.repositories.setdefault(name, {".gitattributes": b"*.safetensors filter=lfs\n"})
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
        return self.send({"commitUrl": f"{hub.url}/{name}/commit/{hub.commit(name)}", "commitOid": hub.commit(name)})


@contextmanager
def mock_hub(cache):
    """The client reads its environment once, on import, so its settings are replaced where it keeps them."""
    with Hub() as hub, pytest.MonkeyPatch.context() as patch:
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        settings = {"ENDPOINT": hub.url, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_CACHE": str(cache)}
        switches = {"HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_XET": True, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}
        for name, value in (settings | switches).items():
            patch.setattr(constants, name, value)
        patch.setattr(hf_api.api, "endpoint", hub.url)
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
