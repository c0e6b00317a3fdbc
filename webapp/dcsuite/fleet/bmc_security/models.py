"""What is known of the changes to each machine's BMC."""

import peewee

from ...core.database import Table, UtcField
from ..models import Machine

# A machine's secrets.
PASSWORD = "bmc_password"
NEW_PASSWORD = "bmc_new_password"  # while it is in doubt whether the BMC has it
GENERATED_PASSWORD = "bmc_generated_password"  # the latest that we made and the BMC took


class BmcSecurity(Table):
    """A machine has no row until there is something to note."""

    machine = peewee.ForeignKeyField(Machine, primary_key=True, on_delete="CASCADE")
    # Nobody else logs in until then. It ends by itself, so that a crash locks nothing for good.
    locked_until = UtcField(index=True)
    locked_by = peewee.TextField(null=True)  # an operation
    # The latest new password.
    sent_at = UtcField(null=True)
    sent_by = peewee.TextField(null=True)  # an operation
    is_generated = peewee.BooleanField(default=False)
    settle_at = UtcField(null=True, index=True)  # it is in doubt, and is looked into from then on
    rotated_at = UtcField(null=True)
    # The host's ways in, as they were last read back.
    ways = peewee.JSONField(null=True)
    ways_read_at = UtcField(null=True)
    generated_count = peewee.IntegerField(null=True)  # of the generated passwords that the BMC has taken
    console_refused_at = UtcField(null=True)

    @property
    def is_in_doubt(self) -> bool:
        return self.settle_at is not None
