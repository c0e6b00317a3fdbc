"""The fleet driver `ironic`: OpenStack Ironic finds, powers, deploys and cleans the machines of a profile.

Such a machine has the same hold, facts, work and ledger as any other. Only its jobs take other routes, whose phases are
short visits to Ironic (`visits`), and it has a sweep of its own (`sweeping`). Others may use the same Ironic.

What must stay true:
- A node is claimed in Ironic before anything is done to it, and only a deployment of ours is switched or undeployed.
- A node is clean only if Ironic's history shows a cleaning since its last use. That it is `available` proves nothing.
- A node that may still hold a tenant's data is claimed again, so that nobody else gets it either.
- An Ironic that is away, or that shows too little, changes no fact.
- Ironic is never called inside a transaction.
- Ironic's own words may name BMCs, so they go only into a machine's history. Everything else is in our words.
"""
