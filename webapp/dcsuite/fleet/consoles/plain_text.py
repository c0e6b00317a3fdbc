"""Makes what a host prints fit for a terminal and a page. Firmware draws screens, and a tenant can print anything."""

import re
import unicodedata

from .models import MAX_CHARACTERS

_MOVES_TO_A_LINE = re.compile(r"\x1b\[[0-9;]*[HfJ]")
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]?|[]P^_X][^\x07\x1b\n]*\x07?|[ -/]*[0-~]?)")
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Zl", "Zp")
_MEDIA_TOKEN = re.compile(r"(?<=/)[0-9a-f]{32}\b")  # firmware and iPXE print the URL that they load
_STRUCK_OUT = "********"


def _without_controls(text: str) -> str:
    controls = [one for one in set(text) - {"\n", "\t"} if unicodedata.category(one) in _INVISIBLE_CATEGORIES]
    return text.translate(dict.fromkeys(map(ord, controls)))


def plain_text(printed: bytes) -> str:
    """Return lines of printable text, without the empty ones."""
    text = _MOVES_TO_A_LINE.sub("\n", printed.decode(errors="replace")).replace("\r", "\n")
    text = _without_controls(_ESCAPE.sub("", text))
    lines = filter(None, map(str.rstrip, text.split("\n")))
    return _MEDIA_TOKEN.sub(_STRUCK_OUT, "".join(f"{line}\n" for line in lines))[-MAX_CHARACTERS:]
