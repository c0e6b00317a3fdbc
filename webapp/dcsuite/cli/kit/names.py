"""Names where the API wants ids, and their completion in the shell."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import click
from click.shell_completion import CompletionItem

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .connection import ApiError, Json, api, path
from .exits import NOT_FOUND, Failure

Names = Callable[[Json], Iterable[str | None]]
Source = Callable[[Json], Iterable[Json]]


class Kind(click.ParamType):
    """A kind of thing, as the type of an argument. `source` lists them, given the arguments so far."""

    def __init__(self, name: str, source: str | Source, names: Names = lambda item: [item["name"]]) -> None:
        self.name = name
        self.names = names
        self.source: Source = (lambda _: api().every(f"/v1/{source}")) if isinstance(source, str) else source

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not value.strip():  # a variable that is not set must not widen a filter or a grant
            self.fail("is empty", param, ctx)
        return value

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        """Bash inserts a name unquoted, so one with a meaning to the shell gives way to the id."""
        try:
            words = [
                next(
                    (word for word in (*self.names(item), item.get("id")) if re.fullmatch(r"\w[\w.@/-]*", word or "")),
                    "",
                )
                for item in self.source(ctx.params)
            ]
        except (MetalError, click.ClickException, OSError):
            return []
        return [CompletionItem(word) for word in dict.fromkeys(words) if word and word.startswith(incomplete)]

    def find(self, key: str, **params: Any) -> Json:
        items = list(self.source(params))
        found = [item for item in items if key == item.get("id")] or [item for item in items if key in self.names(item)]
        if not found:
            raise Failure(f"there is no {self.name} {key!r}", NOT_FOUND)
        if len(found) > 1:
            choices = ", ".join(f"{one['id']} ({list(self.names(one))[-1]})" for one in found)
            raise Failure(f"several {self.name}s are called {key!r}; give one of {choices}")
        return found[0]

    def labels(self) -> dict[str, str]:
        """Names by id, for a table. Who may not list them gets none."""
        try:
            return {item["id"]: next(filter(None, self.names(item))) for item in self.source({})}
        except ApiError as error:
            if error.status != 403:
                raise
            return {}

    def id(self, key: str | None) -> str | None:
        return key and self.find(key)["id"]


def find_cluster(key: str, or_deleted: bool = False) -> Json:
    found = api().cluster(key)
    if found:
        return found
    if or_deleted:
        return Kind("cluster", lambda _: api().every(path("clusters"), name=key)).find(key)
    raise Failure(f"you have no cluster {key!r}", NOT_FOUND)


def cluster_id(key: str | None) -> str | None:
    """For looking back, so the name of a deleted one will do."""
    return key and find_cluster(key, or_deleted=True)["id"]


def in_cluster(key: str, *parts: object) -> str:
    return path("clusters", find_cluster(key)["id"], *parts)


def _of_cluster(part: str) -> Source:
    return lambda params: api().every(in_cluster(params["cluster"], part)) if params.get("cluster") else []


def _tokens(params: Json) -> Iterable[Json]:
    return api().every(tokens_of(params.get("service_account")))


def tokens_of(service_account: str | None) -> str:
    return (
        path("service-accounts", SERVICE_ACCOUNT.id(service_account), "tokens") if service_account else path("tokens")
    )


CLUSTER = Kind("cluster", lambda _: api().every(path("clusters"), deleted=False))
MEMBER = Kind("node", _of_cluster("nodes"), lambda node: [node["hostname"], node["name"]])
JOB = Kind("job", _of_cluster("jobs"), lambda job: [job["id"], job["name"]])
STACK = Kind("template", _of_cluster("stacks"))
OPERATION = Kind("operation", lambda _: api().get(path("operations"), per_page=20), lambda _: [])
MACHINE = Kind("machine", "machines")
NODE = Kind("node", "nodes")
SWITCH = Kind("switch", "switches")
STORAGE_BACKEND = Kind("storage-backend", "storage-backends")
VOLUME = Kind("volume", "volumes", lambda volume: [volume["name"], f"{volume['tenant_name']}/{volume['name']}"])
PROFILE = Kind("profile", "profiles")
IMAGE = Kind("image", "images", lambda image: [f"{image['name']}/{image['version']}"])
TEMPLATE = Kind("template", "stacks")
ORG = Kind("org", lambda _: api().every(path("orgs"), with_archived=True))
ROLE = Kind("role", "roles")
TENANT = Kind(
    "tenant",
    lambda _: api().every(path("tenants"), with_archived=True),
    lambda tenant: [tenant["name"], f"{tenant['organization']}/{tenant['name']}"],
)
USER = Kind("user", "users", lambda user: [user["email"], user["display_name"], user["subject"]])
SERVICE_ACCOUNT = Kind("service-account", "service-accounts")
TOKEN = Kind("token", _tokens)
SSH_KEY = Kind("ssh-key", "ssh-keys")
MOUNT = Kind("mount", "mounts", lambda mount: [mount["path"]])
