"""A machine's mainboard or disks have been replaced, and its record must follow.

The record is what keeps us from erasing a wrong machine, so it changes only as far as the operator has said:
1. `sighting` reads the BMC before the request is accepted. It finds a new board's identity, and refuses another's.
2. The service image then shows the disks and NICs, and `parts` judges them. After a board swap the old disks are the
   proof that this is the old machine. After a disk swap the old board is.
3. Only then does `recording` make the new parts the record, and say what became of the data on a disk that has left.

`burn_in.swap` has the workflow, which goes on to erase, validate and burn in the node.

What must stay true:
- Nothing is written to a disk before the judgement.
- A swap that is refused leaves the machine's settings as they were.
- The stored password is never sent to a certificate that was not trusted before.
"""
