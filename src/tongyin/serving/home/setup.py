"""Put the parts together for `serve --wyoming` and `serve --home-assistant`."""

import asyncio
import socket
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from home_assistant_intents import get_intents

from tongyin.errors import TongyinError, require_choice
from tongyin.io.files import StrPath
from tongyin.serving.home.agent import Agent
from tongyin.serving.home.api import HomeAssistant
from tongyin.serving.home.protocol import listen
from tongyin.serving.home.replies import Replies
from tongyin.serving.opening import Opened, WatchedTemplates, open_folder
from tongyin.serving.service import Service
from tongyin.storage.manifest import MANIFEST
from tongyin.tasks.datasets import TASKS

LOCALES = {"cmn": "zh-CN", "yue": "zh-HK"}  # as Home Assistant names its templates


class HomeService:
    """One assistant, made of all the templates in `sources` or of one trained model. `options` are for the latter."""

    def __init__(
        self,
        name: str,
        sources: Sequence[StrPath],
        url: str | None,
        listener: socket.socket | None,
        hotwords: StrPath | None,
        encoding: str,
        options: Mapping[str, Any],
    ) -> None:
        self._name = name
        self._listener = listener
        self._api = None if url is None else HomeAssistant(url)
        self._templates = None
        language = options["language"] or "cmn"
        require_choice("--language", language, LOCALES)
        missing = [source for source in sources if not Path(source).exists()]
        if missing:
            raise TongyinError(
                f"{missing[0]} does not exist. Name a file or a folder of templates, or a model's folder."
            )
        if not any(Path(source, MANIFEST).exists() for source in sources):
            paths = [_for_locale(Path(source), LOCALES[language]) for source in sources]
            built_in = get_intents(LOCALES[language]) if self._api else None
            self._templates = WatchedTemplates(paths, encoding, hotwords, built_in)
            self.opened = self._templates.open()
        elif len(sources) == 1:
            self.opened = open_folder(sources[0], **options)
        else:
            raise TongyinError("A home has one assistant: name any number of templates, or one trained model.")
        if not TASKS[self.opened.model.task].gives_commands:
            raise TongyinError(f"{sources[0]} is a {TASKS[self.opened.model.task].noun}, and gives no commands.")
        self._replies = self._replies_of(self.opened)

    async def run(self, service: Service) -> None:
        """Run until cancelled."""
        locale = LOCALES[self.opened.model.language]
        agent = Agent(service, self._name, self._replies, locale, follows_home=self._api is not None)
        async with asyncio.TaskGroup() as tasks:
            if self._templates:
                tasks.create_task(self._templates.follow(partial(self._replace, service, agent)))
            if self._api:
                tasks.create_task(self._api.follow(agent.move_into))
            if self._listener:
                tasks.create_task(listen(self._listener, agent))

    def _replace(self, service: Service, agent: Agent, opened: Opened) -> None:
        replies = self._replies_of(opened)
        service.replace_model(self._name, opened.model, opened.checksum)
        agent.replies = replies

    def _replies_of(self, opened: Opened) -> Replies:
        """Return the replies for a model. A trained model has no replies of its own, so it borrows Home Assistant's."""
        language = opened.model.language
        borrowed = None if self._templates else (get_intents(LOCALES[language]) or {})["responses"]
        return Replies(language, opened.responses or borrowed)


def _for_locale(path: Path, locale: str) -> Path:
    """Return the folder of templates for a locale.

    Home Assistant's `custom_sentences` has a folder for each language, and ours may be yet to come.
    """
    is_by_language = path.name == "custom_sentences" or (path / locale).is_dir()
    return path / locale if is_by_language else path
