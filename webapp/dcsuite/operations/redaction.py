"""Makes what comes from playbooks and nodes fit to be stored and shown."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f]")
_MEDIA_TOKEN = re.compile(r"(?<=/)[0-9a-f]{32}\b")
_URL = re.compile(r" ?\b(https?|ipmi)://[^\s'\"]*[^\s'\".,:;)]")
_STRUCK_OUT = "********"
_MAX_LINE_LENGTH = 2000


def without_bmc_address(text: str, address: str) -> str:
    """Hide the BMC network from a tenant. The machine's name is enough for an operator."""
    host = re.escape(str(urlsplit(address).hostname))
    return re.sub(rf"(?i)(?<![\w.-]){host}(?![\w-])|(?<=another server )\(.*?\)", "(hidden)", _URL.sub("", text))


def storable(value: Any) -> Any:
    """Return JSON without NUL and lone surrogates, which a node can send and PostgreSQL refuses."""
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    if isinstance(value, str):
        return value.replace("\0", "").encode(errors="replace").decode()
    return value


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = set()
        for secret in secrets:  # also as Ansible prints it, and line by line
            spellings |= {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
            spellings.update(secret.splitlines())
        self._spellings = sorted(filter(str.strip, spellings), key=len, reverse=True)

    def clean(self, text: str) -> str:
        """Return one line of limited length, without the known secrets and the tokens of boot media."""
        for secret in self._spellings:
            text = text.replace(secret, _STRUCK_OUT)
        words = _CONTROL.sub(" ", _MEDIA_TOKEN.sub(_STRUCK_OUT, text)).split()
        return str(storable(" ".join(words)[:_MAX_LINE_LENGTH]))
