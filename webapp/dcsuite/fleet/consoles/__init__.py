"""The serial console of each machine that we boot.

Who owns what:
- `recorder` runs in one worker. It compares the node work with the recordings, and starts and stops the `viewers`.
- `opening` decides who may read a recording, once, when it begins.
- Node work knows only `quoting`. It never waits for a console, and none can fail it.

What must stay true:
- A BMC refuses the recorder one login a day at most. `refusals` keeps track of that.
- Nothing is ever typed to a host.
- What is stored is plain text, without control characters or the tokens of boot media.
- A recording in which a tenant's system may have printed names that tenant, and is never quoted in a reason.
"""
