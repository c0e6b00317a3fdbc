"""Changing the BMCs themselves: their passwords, and their hosts' ways into them.

Who owns what:
- `BmcSecurity` has a machine's lock, and says whether it is in doubt which password its BMC has.
- `shared` carries an operation through its BMCs, a few dozen at a time. Machines behind one BMC move together.
- `generated` makes passwords in such a way that `recovery` finds them again after a restore.
- `fleet.bmcs` is how all others reach a BMC. It waits for a lock, and has a doubt settled first.

What must stay true:
- A new password is stored before it is sent, and is forgotten only when the BMC has shown that it does not have it.
- A machine that has work is not locked, and new work waits for the lock.
- Settling a doubt costs one refused login at most, unless the BMC refuses both passwords. Then it is left for an hour.
"""
