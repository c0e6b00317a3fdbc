"""The engine: durable operations, their steps and logs, and the playbooks that they run.

An operation is what a request starts and a client waits for. It is a row, and its `Workflow` is a list of steps.

Who owns what:
- The API only commits the row. peewee's rows are the record of what has been done.
- DBOS sees to it that one worker at a time carries a piece of work out, also after a crash. It holds only ids.
- A piece of work is a `Ticket`: one turn of an operation, or one shard of the fleet's node work.

What must stay true:
- Every step can run twice, since a restart repeats the one that was in progress.
- Operations on one subject run in turn. One that lasts for days gives way, and claims its subject for short spells.
- A step that waits holds no thread and no slot. It raises `Waiting`, and runs again when the operation is woken.
- A step whose length a tenant can choose runs in the lane that has no limit, so that no tenant can hold up another.
- A step's key never changes, and nothing reads its title. Nor does code read the words of a failure, except
  the system's own for a full disk, which is all that tools pass on.
- A node has finished only if the playbook said so, or ended well.
"""
