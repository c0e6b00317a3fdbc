"""What a second start of the lab must find again."""

import json
import secrets
from pathlib import Path
from typing import Any

from .ports import free_port


class Memory:
    def __init__(self, directory: Path) -> None:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path = directory / "lab.json"
        self._known: dict[str, Any] = json.loads(self._path.read_text()) if self._path.exists() else {}

    def _keep(self, name: str, fresh: Any) -> Any:
        if name not in self._known:
            self._known[name] = fresh
            self._path.write_text(json.dumps(self._known))
        return self._known[name]

    def port(self, name: str) -> int:
        fresh = free_port()
        while fresh in self._known.values():  # An earlier start claimed it, for a server that may not listen yet.
            fresh = free_port()
        return int(self._keep(f"{name} port", fresh))

    def change_password(self, name: str, password: str) -> None:
        del self._known[f"{name} password"]
        self._keep(f"{name} password", password)

    def password(self, name: str) -> str:
        return str(self._keep(f"{name} password", secrets.token_urlsafe()))
