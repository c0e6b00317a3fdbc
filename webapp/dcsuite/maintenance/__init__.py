"""Planned work: maintenance windows, from the request to the day after.

Who owns what:
- A `MaintenanceWindow` says what the operator wants. `requests` changes it, and `tending` moves it on by the clock.
- `fleet.windows` keeps its machines from everybody new, and from being judged while it is open.
- An `Outage` says how far one of a cluster's nodes has come. `outages` moves it on, and starts the operations.
- A `SchedulerNotice` says what a cluster's scheduler was last told. `notices` tells it again when that is outdated.

What must stay true:
- Nothing is remembered but in rows. Each round compares what is wanted with what is there, so a crash or a pause
  loses nothing, and a window that was moved needs no path of its own. After a restore, `restoring` doubts the rows.
- A swap erases a node, so its tenant has been told of that, and it is never one that holds its cluster's state.
- A machine counts as ready only when Slurm has said that it runs no job, or its BMC that it is off.
- A machine is let go only when no window is open for it, and the operator's flag `maintenance` is never written.
- A tenant learns of its own nodes and of the window's message, and never of the window's name or its other machines.
"""
