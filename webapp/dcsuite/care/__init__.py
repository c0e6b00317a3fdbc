"""Looking after a site: backups, the comparison after a restore, the doctor and pruning.

It reads every other package's tables, and owns none.

What must stay true:
- A restore replaces nothing, and leaves the site paused until its records have been compared with the machines.
- After a restore no machine is erased or powered on the strength of the records alone.
- Pruning removes only logs, raw output and the disks of old images. Records of holds, erasures and costs stay.
"""
