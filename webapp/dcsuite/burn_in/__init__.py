"""Proving an image on real nodes, promoting it on that evidence, proving firmware on a canary, and retests.

A burn-in, a canary and a retest each form a real cluster that has no tenant, so they take the very steps that a
tenant's cluster takes. A `BurnIn` keeps the verdicts after that cluster is gone.

What must stay true:
- An image leaves BUILT only with a passing burn-in on every profile that uses it.
- A firmware baseline becomes STABLE only after its canary has passed.
- Only a passed retest clears a suspicion, and a retest runs on a fresh image that no tenant has touched.
"""
