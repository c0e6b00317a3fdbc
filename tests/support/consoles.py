"""The recorder of serial consoles, for a site whose worker's place a test takes."""

import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest

from dcsuite.core import site as core_site
from dcsuite.core.database import db, now
from dcsuite.fleet.consoles.models import ConsoleRecording
from dcsuite.fleet.consoles.recorder import Recorder
from dcsuite.fleet.models import Machine


@contextmanager
def recording(**settings):
    recorder, is_over = Recorder(), threading.Event()

    def tend():
        with db.connection_context():
            while not is_over.wait(0.05):
                recorder.tend()
            ConsoleRecording.update(ends_by=None).execute()
            recorder.tend()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(core_site, "settings", replace(core_site.settings, **{"record_consoles": True} | settings))
        (thread := threading.Thread(target=tend, daemon=True)).start()
        try:
            yield recorder
        finally:
            is_over.set()
            thread.join(60)


def record(name, text, **more):
    """Store a recording, for a test that is about reading it."""
    values = {"generation": 1, "job": "power_on", "operation_id": "0", "text": text, "ended_at": now()} | more
    return ConsoleRecording.create(machine=Machine.get(name=name), **values)
