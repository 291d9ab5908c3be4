"""The `[system]` and `[prometheus]` tables of a tuner file, and the adapters that they make."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from tropism.core.documents import Document
from tropism.core.errors import InputError
from tropism.core.redaction import keep_secret
from tropism.tuning.problem.documents import Keyword, spelt
from tropism.tuning.systems.command import Command, CommandSystem
from tropism.tuning.systems.protocol import System

if TYPE_CHECKING:
    from tropism.tuning.systems.prometheus import Prometheus

Words = Annotated[list[str], Field(min_length=1)]
Seconds = Annotated[float, Field(gt=0, le=10**6)]


def expanded(text: str) -> str:
    """Text with each `${NAME}` taken from the environment, where secrets belong."""

    def value(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise InputError(f"the environment variable {found[1]} is not set")
        keep_secret(found[1], os.environ[found[1]])
        return os.environ[found[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)


class _Section(Document):
    kind: str
    timeout: Seconds = 60
    allow: list[str] = []

    def probe(self, folder: Path) -> Command | None:
        """The command that adds readings to the system's own."""
        words = getattr(self, "observe", None)
        return Command("observe", words, folder, self.timeout) if isinstance(words, list) else None

    def program_words(self) -> list[str]:
        """Return the words of the section's commands, any of which may name a file."""
        values = [getattr(self, key, None) for key in ("observe", "apply", "read")]
        words = [word for value in values if isinstance(value, list) for word in value]
        return [*words, getattr(self, "adapter", "")]

    @property
    def allowed(self) -> frozenset[str]:
        return frozenset(name.lower() for name in self.allow)


class CommandSection(_Section):
    """See `CommandSystem`."""

    observe: Words | None = None
    apply: Words
    read: Words | None = None

    def built(self, folder: Path) -> System:
        read = Command("read", self.read, folder, self.timeout) if self.read else None
        return CommandSystem(Command("apply", self.apply, folder, self.timeout), read)

    def lock_key(self, folder: Path) -> str:
        return f"{folder.resolve()} {self.apply}"


class HttpSection(_Section):
    """See `HttpSystem`. The three addresses may be relative to `url`."""

    url: str | None = Field(None, repr=False)
    observe: str | None = Field(None, repr=False)
    apply: str = Field(repr=False)
    read: str | None = Field(None, repr=False)
    headers: dict[str, str] = Field({}, repr=False)

    def built(self, folder: Path) -> System:
        from tropism.tuning.systems.web import HttpSystem, Web, address

        base = self.url and expanded(self.url)
        observe, read = (
            address(expanded(u), base) if u else None for u in (self.observe, self.read)
        )
        web = Web(self.timeout, {name: expanded(text) for name, text in self.headers.items()})
        return HttpSystem(web, observe, address(expanded(self.apply), base), read)

    def lock_key(self, folder: Path) -> str:
        from tropism.tuning.systems.web import address

        found = address(expanded(self.apply), self.url and expanded(self.url))
        return str(found.copy_with(userinfo=b""))


class _ServerSection(_Section):
    url: str = Field(repr=False)
    observe: Words | None = None

    def lock_key(self, folder: Path) -> None:
        """The server holds the lock."""


class RedisSection(_ServerSection):
    """See `RedisSystem`."""

    def built(self, folder: Path) -> System:
        from tropism.tuning.systems.redis import RedisSystem

        return RedisSystem(expanded(self.url), self.allowed, self.timeout)


class PostgresSection(_ServerSection):
    """See `PostgresSystem`."""

    queries: dict[str, str] = {}
    timed: dict[str, str] = {}
    scope: Annotated[Literal["system", "database", "role"], Keyword] = "system"
    role: str | None = None

    def built(self, folder: Path) -> System:
        from tropism.tuning.systems.postgresql import (
            PostgresSystem,
            Server,
            SessionScope,
            SystemScope,
        )

        if (self.scope == "role") != (self.role is not None):
            raise InputError('scope = "role" and role = "NAME" go together')
        server = Server(expanded(self.url), self.timeout)
        scope = SystemScope(server) if self.scope == "system" else SessionScope(server, self.role)
        return PostgresSystem(server, scope, self.allowed, self.queries, self.timed)


class PythonSection(_Section):
    """A user's class, made with `options` as its keywords."""

    adapter: str
    options: dict[str, Any] = Field({}, repr=False)

    def built(self, folder: Path) -> System:
        from tropism.tuning.systems.custom import CustomSystem

        options = {k: expanded(v) if isinstance(v, str) else v for k, v in self.options.items()}
        return CustomSystem(self.adapter, options, folder, self.timeout)

    def lock_key(self, folder: Path) -> str:
        return f"{folder.resolve()} {self.adapter} {self.options}"


Kind = Literal["command", "http", "redis", "postgresql", "python"]
SystemSection = Annotated[
    Annotated[CommandSection, Tag("command")]
    | Annotated[HttpSection, Tag("http")]
    | Annotated[RedisSection, Tag("redis")]
    | Annotated[PostgresSection, Tag("postgresql")]
    | Annotated[PythonSection, Tag("python")],
    Discriminator(
        lambda data: str(spelt(data.get("kind"))) if isinstance(data, dict) else None,
        custom_error_type="kind",
        custom_error_message='kind must be "command", "http", "redis", "postgresql" or "python"',
    ),
]


class PrometheusSection(Document):
    """See `Prometheus`."""

    url: str = Field(repr=False)
    queries: dict[str, str]
    headers: dict[str, str] = Field({}, repr=False)
    timeout: Seconds = 30

    def built(self) -> "Prometheus":
        from tropism.tuning.systems.prometheus import Prometheus
        from tropism.tuning.systems.web import Web

        web = Web(self.timeout, {name: expanded(text) for name, text in self.headers.items()})
        return Prometheus(web, expanded(self.url), self.queries)
