"""Firmware baselines: the firmware versions and BIOS settings that a profile wants, and how machines get them.

A machine's own `baseline` is something else: the record against which its drift is measured.

Who owns what:
- A `FirmwareBaseline` never changes but for its state. `adding` makes it, and `files` keeps its files.
- `targets` says which one a machine is to have, and `comparing` how a machine differs from it.
- Firmware is changed only as node work, in the phases that `visits` carries out. A release has them before its erase,
  so a rollout (`burn_in.rollout`) is no more than a sanitizing of the pool, a few nodes at a time.
- A `Flash` is the intent to flash one file. It outlasts the job that made it.
- A `MachineFirmware` is what was last read of a machine, for the compliance view.

What must stay true:
- A `Flash` is stored before the file is sent, and while there is one no file is sent to that machine.
- While a job's `is_flashing` is set, it does nothing but watch the flash, and neither does a job that takes its place.
- A boot that applies a change goes to the firmware's setup, and never to a disk.
- The drift record moves only for what has come to be as the firmware baseline wants it.
"""
