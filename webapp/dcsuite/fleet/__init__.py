"""Physical machines: who has each, what is known of it, and the work that is done to it.

Who owns what:
- A `Hold` says who has a machine, for what purpose, and in which generation. There is one for each machine.
- A `Node` has the facts: its disks, its hardware, its network and its intended power. The state that the API shows
  follows from facts and hold, in `lifecycle.shown`.
- `Work` is what is being done to a machine now. The package `work` carries it out, a shard of machines at a time.
- All three change together through a `Standing`, which holds the write lock meanwhile. Only what has no consequence
  for the others is written directly: a shard's claim, the image that it stages, and the time of an owed erase.
- The package `isolation` has the switches, and each port's binding. The package `windows` has the planned work.
- Clusters know none of this. They use the protocol in `driver`, which `for_clusters` implements.
- The package `ironic` stands in for the BMCs and the playbooks of the machines that Ironic manages. Their disks
  are clean on Ironic's word, and their power is Ironic's business while they are idle.

What must stay true:
- A machine has at most one holder, and at most one piece of work.
- Disks are dirty unless they are proved clean. Only a verified erase makes them clean.
- A release begins with power-off and detach, which need no image and wait behind nothing. A tenant's allocation ends
  when the machine is off. An erase that could not be done stays owed.
- An idle machine is off, unless it is one of its profile's warm spares.
- A machine that is found running without our doing is never erased automatically.
- Nothing but a forced stop touches a machine in maintenance. Decommissioning one only detaches its switch ports,
  and a swap ends the maintenance first.
- No power is cut while firmware is flashed.
"""
