"""Fetching into our store, with no prompt, and no credential in a message, a file or a command line."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from pipeline.errors import RigError
from pipeline.source.runner import Git
from pipeline.source.store import ObjectStore

_FETCH_SECONDS = 600
_URL = re.compile(r"[a-zA-Z][\w+.-]*://|[^/:]+@[^/:]+:|[\w-]+(\.[\w-]+)+:")
_USER = re.compile(r"(?<=://)([^/]*|[^/:]*:(?!\d+/).*)@")
_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$FETCH_USER" "$FETCH_PASSWORD"; }; f'
_NOT_THERE = re.compile("not found|does not appear to be a git repository|couldn't find remote ref")


class NotOnServer(RigError):
    """The server answered, and has no such repository or branch."""


def is_url(src: str) -> bool:
    return bool(_URL.match(src)) and not os.path.lexists(src)


def without_credentials(url: str) -> str:
    return _USER.sub("", url, count=1).partition("?")[0]


@dataclass(frozen=True)
class Remote:
    url: str = field(repr=False)
    settings: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    def fetch(self, store: ObjectStore, *refspecs: str) -> None:
        """Call it with the store's lock held."""
        options = ["--quiet", "--force", "--prune", "--no-tags", "--no-recurse-submodules"]
        options += ["--no-write-fetch-head", "--unshallow" if store.shallow else "--update-shallow"]
        answer = self._git(store).attempt("fetch", *options, "source", *refspecs, seconds=_FETCH_SECONDS)
        if answer.code:
            kind = NotOnServer if _NOT_THERE.search(answer.err) else RigError
            raise kind(
                f"Cannot fetch from {without_credentials(self.url)}: {self._redact(answer.complaint)}. "
                "Check the address, and that git can reach it without asking for a password.",
                self._redact(answer.err),
            )
        store.compact()

    def _git(self, store: ObjectStore) -> Git:
        # Unlike our other calls this one reads the user's settings: their proxy and credentials are there.
        git = Git(store.git.directory).given(
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", "60"),
            *self.settings,
            ("fetch.unpackLimit", "1"),  # A pack arrives whole or not at all; loose objects do not.
            ("fetch.pruneTags", "false"),
            ("fetch.writeCommitGraph", "false"),
            GIT_ALLOW_PROTOCOL="file:git:http:https:ssh",
            GCM_INTERACTIVE="never",
            SSH_ASKPASS="",
            SSH_ASKPASS_REQUIRE="never",
        )
        found = _USER.search(self.url)
        if not found or not self.url.lower().startswith("http"):
            return git.given(("remote.source.url", self.url))
        user, _, password = found[1].partition(":")
        # An empty helper drops the user's own, which would store what the URL gave us.
        forget = [("credential.helper", "")] if password else []
        return git.given(
            ("remote.source.url", _USER.sub("", self.url, count=1)),
            ("credential.username", unquote(user)),
            *forget,
            ("credential.helper", _HELPER),
            FETCH_USER=unquote(user),
            FETCH_PASSWORD=unquote(password),
        )

    def _redact(self, text: str) -> str:
        found = _USER.search(self.url)
        user, _, password = (found[1] if found else "").partition(":")
        token = user if self.url.lower().startswith("http") and not password else ""
        for secret in filter(None, (password, token, self.url.partition("?")[2])):
            text = text.replace(secret, "***").replace(unquote(secret), "***")
        return text
