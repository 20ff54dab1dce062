"""The user's login for one registry at a time. The SDK would ask every credential helper, with no deadline."""

import json

import docker.auth

from pipeline import process
from pipeline.errors import RigError

HUB = docker.auth.INDEX_NAME
_HELPER_SECONDS = 30


def registry_of(image: str) -> str:
    return str(docker.auth.resolve_repository_name(image)[0])


def address_of(registry: str) -> str:
    """The name under which Docker keeps a registry's login."""
    return docker.auth.INDEX_URL if registry == HUB else registry


class Logins:
    """A helper that fails is not fatal, since many registries need no login, and is not asked again."""

    def __init__(self) -> None:
        self._failures: dict[str, str] = {}

    def of(self, registry: str) -> dict[str, str]:
        """Empty when there is none."""
        config = docker.auth.load_config()
        if (helper := config.get_credential_store(registry)) and registry not in self._failures:
            try:
                if login := _ask(f"docker-credential-{helper}", address_of(registry)):
                    return login
            except RigError as error:
                self._failures[registry] = f" The credential helper for {registry} gave no login. {error}"
        return dict(docker.auth.AuthConfig({"auths": config.auths}).resolve_authconfig(registry) or {})

    def trouble(self, *registries: str) -> str:
        """What to add to the message when one of these registries has refused us."""
        return "".join(self._failures.get(registry, "") for registry in registries)


def _ask(helper: str, address: str) -> dict[str, str]:
    done = process.run([helper, "get"], stdin=address.encode(), seconds=_HELPER_SECONDS, check=False)
    if done.code and "credentials not found" in done.output:
        return {}
    if done.code:
        raise RigError(f"{helper} failed: {' '.join(done.output.split())[:300].rstrip('.')}.")
    try:
        answer = json.loads(done.stdout)
        user, secret = answer["Username"], answer["Secret"]
    except (ValueError, KeyError, TypeError):
        raise RigError(f"{helper} printed something else than a login.") from None
    login = {"IdentityToken": secret} if user == "<token>" else {"Username": user, "Password": secret}
    return {"ServerAddress": address, **login} if secret else {}
