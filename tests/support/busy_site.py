"""A simulated site whose operations run by themselves, in moments, for clients that wait for them."""

import threading
from contextlib import contextmanager

import pytest

from dcsuite.core.database import db
from support.simulated import simulated_site
from support.stand_in import replace_playbooks


@contextmanager
def busy_site(directory, certificates, **settings):
    """Operations stand still inside `with site.paused`."""
    with (
        simulated_site(directory, certificates, **{"requests_per_minute": 10**6} | settings) as site,
        pytest.MonkeyPatch.context() as patch,
    ):
        replace_playbooks(site, patch)
        site.paused, over = threading.RLock(), threading.Event()
        site.settle = lambda: None

        def work():
            with db.connection_context():
                while not over.is_set():
                    with site.paused:
                        waiting = site.runnable()
                        if waiting:
                            site.advance(waiting[0])
                        has_worked = waiting or site.work_on_nodes()
                    over.wait(0.001 if has_worked else 0.1)

        (worker := threading.Thread(target=work, daemon=True)).start()
        try:
            yield site
        finally:
            over.set()
            worker.join(60)
