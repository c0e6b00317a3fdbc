"""The evidence about an image."""

import peewee

from ..clusters.models import Cluster
from ..core.database import Record
from ..core.lifecycle import Lifecycle
from ..fleet.models import Profile
from ..images.models import Image
from ..operations.models import Operation

RUNNING = "RUNNING"
PASSED = "PASSED"
FAILED = "FAILED"
BURN_IN = Lifecycle("burn-in", {RUNNING: {PASSED, FAILED}, PASSED: set(), FAILED: set()})


class BurnIn(Record):
    image = peewee.ForeignKeyField(Image)
    profile = peewee.ForeignKeyField(Profile)
    cluster = peewee.ForeignKeyField(Cluster, unique=True)
    operation = peewee.ForeignKeyField(Operation)
    state = peewee.TextField(default=RUNNING)
    reason = peewee.TextField(null=True)
    checks = peewee.JSONField(default=dict)  # by machine name
    run_ids = peewee.JSONField(default=dict)  # likewise; they lead to the raw output
