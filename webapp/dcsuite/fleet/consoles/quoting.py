"""What the reason of a failed boot says beyond the timeout."""

from ...core import site
from .. import media_fetches
from ..work.models import Phase, Work
from .models import ConsoleRecording

_QUOTED_LINES = 5
_QUOTED_CHARACTERS = 400


def _about_the_medium(work: Work) -> str:
    fetched = media_fetches.bytes_fetched(work.get_id())
    if not fetched:
        return "The boot medium was never fetched."
    amount = f"{fetched >> 20} MiB" if fetched >> 20 else f"{fetched} bytes"
    return f"The boot medium was fetched ({amount} of it)."


def _about_the_console(work: Work) -> str:
    own = ConsoleRecording.select().where(
        ConsoleRecording.machine == work.get_id(), ConsoleRecording.operation_id == work.operation_id
    )
    recording = own.where(ConsoleRecording.ended_at.is_null()).first()
    if recording is None or not (recording.text or recording.protocol or recording.problem):
        return "Its console was not recorded."
    if recording.text and recording.cluster_id:
        return "Its console is not quoted here. Its tenant reads it with `dcs cluster console-log`."
    if recording.text and recording.tenant_id:
        return "Its console is not quoted, since a tenant's system may have printed there."
    if recording.text:
        lines = dict.fromkeys(recording.text.splitlines()[::-1][: 10 * _QUOTED_LINES])  # firmware repeats itself
        end = " / ".join(" ".join(line.split()) for line in list(lines)[:_QUOTED_LINES][::-1])
        return f'Its console ends with "{end[-_QUOTED_CHARACTERS:]}".'
    if recording.problem:
        return f"Its console could not be recorded: {recording.problem}."
    return "Its console showed nothing."


def explain_failed_boot(work: Work, text: str) -> str:
    """Call it while the work is still in the phase of that boot."""
    sentences = [f"{text.rstrip('.')}."]
    if work.phase == Phase.AWAIT_SERVICE_IMAGE:
        sentences.append(_about_the_medium(work))
    if site.settings.record_consoles:
        sentences.append(_about_the_console(work))
    return " ".join(sentences).rstrip(".")
