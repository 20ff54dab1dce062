"""Telling a chat or a script that a branch changed state. The URL is a secret: no message holds it."""

import html
import os
from dataclasses import dataclass, field

import httpx

from pipeline.errors import RigError, UsageError
from pipeline.text import printable

_SECONDS = 10
_MOST_CHARACTERS = 3000


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)

    @classmethod
    def take_from_environment(cls, variable: str) -> "Webhook":
        """Also unsets the variable, since builds and checks of the branch's code inherit our environment."""
        where = "The variable that --webhook-env names"
        url = os.environ.pop(variable, "").strip()
        if not url:
            raise UsageError(f"{where} is not set; export it, and pass its name, not its value.")
        try:
            parts = httpx.URL(url)
            usable = parts.scheme in ("http", "https") and bool(parts.host)
        except (httpx.InvalidURL, UnicodeError):
            usable = False
        if not usable:
            raise UsageError(f"{where} holds no http or https URL; put the webhook's address there.")
        return cls(url)

    def post(self, text: str) -> None:
        # Slack reads &, < and > as markup, with which a commit's subject could call a whole channel.
        body = {"text": html.escape(printable(text)[:_MOST_CHARACTERS], quote=False)}
        try:
            with httpx.stream("POST", self.url, json=body, timeout=_SECONDS) as reply:
                if not reply.is_success:
                    raise RigError(f"The webhook answered {reply.status_code}.")
        except (httpx.HTTPError, UnicodeError) as error:
            raise RigError(f"The webhook was not reached ({type(error).__name__}).") from None
