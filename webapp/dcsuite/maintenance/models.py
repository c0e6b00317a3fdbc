"""What each cluster's scheduler knows of planned work."""

import peewee

from ..clusters.models import Cluster
from ..core.database import Table, UtcField, now


class SchedulerNotice(Table):
    """A cluster has one until its scheduler has heard that no work is planned any more."""

    cluster = peewee.ForeignKeyField(Cluster, primary_key=True)
    cluster_id: str
    digest = peewee.TextField(default="")  # of what it was last told, or was to be told
    due_at = UtcField(default=now)  # when it is told that again
    failures = peewee.IntegerField(default=0)  # in a row
    failing_since = UtcField(null=True)
