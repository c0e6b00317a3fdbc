"""Proving an image on real nodes, promoting it on that evidence, and retesting suspect hardware.

A burn-in and a retest each form a real cluster that has no tenant, so they take the very steps that a tenant's cluster
takes. A `BurnIn` keeps the verdicts after that cluster is gone.

What must stay true:
- An image leaves BUILT only with a passing burn-in on every profile that uses it.
- Only a passed retest clears a suspicion, and a retest runs on a fresh image that no tenant has touched.
"""
