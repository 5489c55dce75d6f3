"""Learns the secrets that are typed at a prompt, also where no recorded call has asked, as at the top of a script."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from testcarve_runtime.recorder.session import Session

TERMINAL = "/dev/tty"


class Prompts:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._name: str | None = None  # of what `input` is waiting for

    def note_prompt(self, prompt: object) -> None:
        self._name = self._session.redactor.name_of_answer(prompt) if type(prompt) is str else None

    def note_answer(self, answer: object) -> None:
        """Python audits the answer of `input` only at a terminal."""
        if self._name is not None:
            self._learn(answer, self._name)

    def note_terminal(self, opener: FrameType) -> None:
        """`getpass` starts by opening the terminal. A profile function hears its answer, and adds no frame under it."""

        def hear(frame: FrameType, event: str, value: Any) -> None:
            if frame is opener and event == "return":
                sys.setprofile(None)
                self._session.safely(self._learn, value, "password")

        if opener.f_code.co_name == "unix_getpass" and sys.getprofile() is None:
            sys.setprofile(hear)

    def _learn(self, answer: object, name: str) -> None:
        if type(answer) is str:
            self._session.redactor.text(answer, name)
