"""Node work: what is being done to each machine, durably and one machine at a time.

A `Work` row is one job on one machine, such as a release, and the phase that the job has reached. A phase is one
playbook run, or the part of one between two boots. Delete, shrink, onboarding and restaging all start jobs, and their
operations wait for them.

How a job moves:
1. `jobs.start` writes the row, in the transaction that took the hold.
2. `dispatch` gathers due rows of one job and phase into a `Shard`, as slots allow, releases first.
3. `shards` runs one playbook for the shard. Each machine moves on as its own report comes in.
   The phases for firmware run no playbook: `firmware.visits` has a short session with each BMC, again and again.
   Nor do those of a machine that Ironic manages, for which `ironic.visits` does the like.
4. A machine that is booting belongs to no shard and holds no process. `boots` watches for its SSH.
5. `endings` draws the consequences for the node's facts, and the operation is woken.

What must stay true:
- At most one shard works on a machine. New work waits until the shard that was called off has let go of it.
- Work is for one generation of the hold, and boots nothing in any other. Powering off is always allowed.
- A job that fails powers off what it started, before it ends.
- No job ends or cuts the power during a flash, not even a forced stop.
- After a crash, a phase that was under way begins again from the last point at which the machine's state was known.
"""
