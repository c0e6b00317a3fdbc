"""Webhooks: deliver events as signed requests, or through Apprise to chat and mail.

Each webhook has the number of the last event that it has considered. `gathering` turns later events into deliveries,
and moves that number on in the same transaction. `delivering` hands each delivery that is due to a `courier`, which
is a process of its own, and marks it only once the receiver has taken it. So a crash repeats a delivery at most.

What must stay true:
- A webhook gets only what its maker could see, and only from its own scope.
- A tenant's or an organization's courier connects to public addresses only. It judges each as it connects.
- No webhook makes a courier read a file.
- URLs and secrets are in the encrypted store, and in no log, error or process's arguments.
- Nothing of a receiver's answer is kept but its status.
- A delivery's id and body never change.
"""
