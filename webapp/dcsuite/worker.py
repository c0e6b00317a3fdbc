"""The process that carries operations and node work out, sweeps the fleet, and starts what is due."""

import time
from collections.abc import Callable
from typing import NoReturn

from .burn_in import retest
from .care import catalogue, pruning, watching
from .clusters.capacity import expiry, reservations, risks, waiting
from .clusters.changing import replacing, ssh_keys
from .clusters.health import condition, passive, reviving
from .clusters.logins import updating
from .clusters.volumes import access, attaching
from .core import site
from .core.database import db
from .core.guarding import guarded
from .fleet import sanitizing, warm_spares
from .fleet.bmc_logs import collect_due_logs
from .fleet.consoles import recorder
from .fleet.firmware import compliance
from .fleet.ironic.sweeping import sweep_ironic
from .fleet.isolation.sweeping import sweep_switches
from .fleet.sweep import sweep
from .fleet.windows.watching import read_power_in_windows
from .fleet.work import boots, dispatch, shards
from .images.building import encrypt_stored_recipes
from .maintenance.tending import tend_windows
from .operations import engine, lease, pause, sandbox, turns
from .volumes.requests import start_due_erases
from .webhooks.delivering import Dispatcher

_TENDING_SECONDS = 3
_PEOPLE_SECONDS = 5
_WATCHING_SECONDS = 10
_PRUNING_SECONDS = 3600
_BOOTS_WATCHED_IN_A_SECOND = 300

Chore = Callable[[], object]
AFTER_A_SWEEP: list[Chore] = [condition.update_all_states, ssh_keys.follow_access, warm_spares.keep_warm]
DUE_WORK: list[Chore] = [
    sanitizing.start_owed_erases,
    replacing.start_due_repairs,
    reviving.revive_lost_heads,
    passive.answer_alarms,
    passive.start_due_rounds,
    retest.start_due_retests,
    attaching.follow_growth,
    start_due_erases,
]


def do_chores(chores: list[Chore]) -> None:
    for chore in chores:
        with guarded(chore.__name__):
            chore()


def _repeat(seconds: float, chores: list[Chore]) -> Callable[[], NoReturn]:
    """Return a loop that does the chores in one worker only, or one missed poll would count once for each."""

    def loop() -> NoReturn:
        while True:
            time.sleep(seconds)
            if lease.is_eldest() and not pause.current():
                do_chores(chores)
            if seconds > _TENDING_SECONDS:
                db.close()

    return loop


def _watch_boots() -> NoReturn:
    while True:
        booting = boots.look_for_answers() if lease.is_eldest() else 0
        time.sleep(max(1, booting / _BOOTS_WATCHED_IN_A_SECOND))


def work() -> NoReturn:
    catalogue.load_workflows()
    sandbox.require_it_works()
    encrypt_stored_recipes()
    settings = site.settings
    engine.work(
        sources=[
            engine.Source(dispatch.TICKET_KIND, dispatch.due_tickets, shards.carry_out),
            engine.Source(turns.TICKET_KIND, turns.due_tickets, turns.take_turn),
        ],
        loops=[
            _watch_boots,
            _repeat(settings.sweep_interval_seconds, [sweep, *AFTER_A_SWEEP]),
            _repeat(settings.sweep_interval_seconds, [sweep_ironic]),
            _repeat(settings.sweep_interval_seconds, [sweep_switches]),
            _repeat(min(settings.health_interval_seconds, _TENDING_SECONDS), DUE_WORK),
            _repeat(_TENDING_SECONDS, [access.tend_backends]),
            _repeat(_PEOPLE_SECONDS, [updating.follow_people]),
            _repeat(_WATCHING_SECONDS, [*watching.CHORES, risks.flag_reservations_at_risk]),
            _repeat(_TENDING_SECONDS, [reservations.follow_the_clock, expiry.follow_ends, waiting.wake_those_due]),
            _repeat(_TENDING_SECONDS, [tend_windows]),
            _repeat(settings.sweep_interval_seconds, [read_power_in_windows]),
            _repeat(_WATCHING_SECONDS, [compliance.read_what_is_due]),
            _repeat(settings.sweep_interval_seconds, [collect_due_logs]),
            recorder.record_consoles,
            Dispatcher().run,
            _repeat(_PRUNING_SECONDS, [pruning.prune, engine.forget_ended_workflows]),
        ],
        when_alone=boots.start_service_boots_again,
    )
