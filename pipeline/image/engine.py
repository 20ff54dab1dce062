"""Building and pushing through the Docker SDK. Docker reports most failures inside its output stream."""

import contextlib
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import docker
import docker.auth
import docker.constants
import docker.errors
import urllib3

from pipeline.cluster.proxy import on_loopback
from pipeline.errors import RigError, root_cause
from pipeline.image.dockerfile import platform_arguments
from pipeline.image.logins import HUB, Logins, address_of, registry_of
from pipeline.image.recipe import BuildFailed, Recipe, context

_DIGEST = re.compile(r"digest: (sha256:[0-9a-f]{64})")
_ABSENT = re.compile(r"manifest unknown|name unknown|not found|no such manifest", re.IGNORECASE)
_PLATFORM = re.compile(r"\bplatform\b|content digest \S+ not found")
_DENIED = re.compile(r"requested access to the resource is denied|repository does not exist")


class Engine:
    def __init__(self, host: str | None, seconds: float) -> None:
        self._seconds, self._logins = seconds, Logins()
        self.host = host or os.environ.get("DOCKER_HOST") or "Docker's default socket"
        with self._translated("connect"):
            # Without a host of our own, the SDK follows DOCKER_HOST and Docker's contexts.
            # A version is given, or the SDK would ask for one before we can turn the proxy off.
            early: dict[str, Any] = {"timeout": 15, "version": docker.constants.DEFAULT_DOCKER_API_VERSION}
            self._api = (docker.DockerClient(host, **early) if host else docker.from_env(**early)).api
            # Like Docker's own client, use no proxy for an engine on this machine.
            self._api.trust_env = not on_loopback(self._api.base_url)
            about = self._api.version(api_version=False)
            self._api._version = about["ApiVersion"]  # type: ignore[attr-defined]
            self.version, self._platform = str(about["Version"]), f"linux/{about['Arch']}"
            self._api.timeout = int(seconds)

    def close(self) -> None:
        self._api.close()

    def build(self, recipe: Recipe, binary: Path, name: str) -> None:
        with self._translated("build the image"):
            registries = sorted({registry_of(image) for image in recipe.bases})
            logins = {address_of(registry): self._logins.of(registry) for registry in registries}
            # `build` takes no logins. Finding none here, the SDK would ask every helper for all that it has.
            self._api._auth_configs = docker.auth.AuthConfig({"auths": logins or {address_of(HUB): {}}})  # type: ignore[attr-defined]
            stream = self._api.build(
                fileobj=context(recipe, binary),  # type: ignore[arg-type]
                custom_context=True,
                tag=name,
                buildargs=platform_arguments(recipe.platform),
                platform=recipe.platform,
                rm=True,
                forcerm=True,
                decode=True,
                use_config_proxy=False,
                timeout=int(self._seconds),
            )
            messages, failure = self._drain(stream)
            failure = failure or self._wrong_platform(recipe, name)
        if failure and recipe.platform != self._platform and _PLATFORM.search(failure):
            raise RigError(
                f"Docker on {self._platform} did not build for the nodes' {recipe.platform}: {failure}. Turn off its "
                f"containerd image store, remove its copy of the base image, or use an engine on {recipe.platform}."
            )
        if failure:
            output = "".join(str(message.get("stream", "")) for message in messages)
            at_base = "FROM " in output.rpartition("Step ")[2].upper()
            remedy = " If the base image cannot be pulled from there, set --base-image." if at_base else ""
            remedy += self._logins.trouble(*registries) if at_base else ""
            of_the_rig = at_base or "Step " not in output or "no space left" in failure
            raise (RigError if of_the_rig else BuildFailed)(
                f"The image did not build: {failure}.{remedy}", output
            )

    def _wrong_platform(self, recipe: Recipe, name: str) -> str | None:
        """The classic builder may silently use its own platform's base image (moby/moby#47823, #42689)."""
        if recipe.platform == self._platform:
            return None
        built = f"linux/{self._api.inspect_image(name)['Architecture']}"  # type: ignore[no-untyped-call]
        return None if built == recipe.platform else f"it made an image for the platform {built}"

    def push(self, repository: str, tag: str) -> str:
        """Returns the digest."""
        with self._translated(f"push to {repository}"):
            stream = self._api.push(
                repository, tag, stream=True, decode=True, auth_config=self._auth(repository)
            )
            messages, failure = self._drain(stream)
        if failure:
            denied = re.search("denied|unauthorized|credentials|authentication", failure)
            remedy = " Log in with `docker login`." if denied else ""
            remedy += self._logins.trouble(registry_of(repository))
            raise RigError(f"The push to {repository} failed: {failure}.{remedy}")
        # The classic image store reports it as data, the containerd store only in a status line.
        for message in reversed(messages):
            said = _DIGEST.search(str(message.get("status", "")))
            if digest := (message.get("aux") or {}).get("Digest") or (said and said[1]):
                return str(digest)
        if digest := self.digest_of(f"{repository}:{tag}"):
            return digest
        raise RigError(f"The push to {repository} ended without a digest.")

    def save(self, name: str, file: IO[bytes]) -> None:
        with self._translated("save the image"):
            file.writelines(self._api.get_image(name))
        file.seek(0)

    def id_of(self, image: str) -> str:
        """Of an image that the engine has."""
        with self._translated(f"find {image}"):
            return str(self._api.inspect_image(image)["Id"])  # type: ignore[no-untyped-call]

    def digest_of(self, image: str) -> str | None:
        """Asks the registry. None only when it says that the image is not there."""
        with self._translated(f"look up {image}", image):
            login = self._auth(image)
            try:
                found = self._api.inspect_distribution(image, auth_config=login)  # type: ignore[no-untyped-call]
            except docker.errors.APIError as error:
                said = str(error.explanation)
                # Hub denies a repository that does not exist yet. One that is closed to our login refuses the push too.
                new_on_hub = registry_of(image) == HUB and login and _DENIED.search(said)
                if _ABSENT.search(said) or new_on_hub:
                    return None
                raise
        return str(found["Descriptor"]["digest"])

    def copy(self, image: str, repository: str, tag: str) -> str:
        """Gives an image in a registry another name. Returns the digest there."""
        with self._translated(f"pull {image}", image):
            _, failure = self._drain(
                self._api.pull(image, stream=True, decode=True, auth_config=self._auth(image))
            )
            if failure:
                raise RigError(
                    f"The pull of {image} failed: {failure}.{self._logins.trouble(registry_of(image))}"
                )
            self._api.tag(image, repository, tag)
        return self.push(repository, tag)

    def forget(self, name: str) -> None:
        """Removes the engine's copy of an image that the registry has, to save disk."""
        with contextlib.suppress(RigError), self._translated("remove the image"):
            self._api.remove_image(name)

    def _auth(self, image: str) -> dict[str, Any]:
        """With no login this is an empty one, as Engine 28.3.3 crashes on a push without the header."""
        return self._logins.of(registry_of(image))

    def _drain(self, stream: Iterable[Any]) -> tuple[list[dict[str, Any]], str | None]:
        deadline = time.monotonic() + self._seconds
        messages: list[dict[str, Any]] = []
        for message in stream:
            failure = (message.get("errorDetail") or {}).get("message") or message.get("error")
            if failure:
                return messages, " ".join(str(failure).split()).rstrip(".")
            if time.monotonic() > deadline:
                return messages, f"no end after {self._seconds:g} s"
            if not message.get("progressDetail"):
                messages.append(message)
        return messages, None

    @contextlib.contextmanager
    def _translated(self, doing: str, image: str = "") -> Iterator[None]:
        try:
            yield
        except (docker.errors.DockerException, urllib3.exceptions.HTTPError, OSError) as error:
            cause = " ".join(str(getattr(error, "explanation", None) or root_cause(error)).split()).rstrip(
                "."
            )
            if "ProxyError" in str(error):
                doing += " through the proxy that HTTP_PROXY or HTTPS_PROXY names"
            refused = image and isinstance(error, docker.errors.APIError)
            trouble = self._logins.trouble(registry_of(image)) if refused else ""
            raise RigError(f"Docker at {self.host} could not {doing}: {cause}.{trouble}") from error
