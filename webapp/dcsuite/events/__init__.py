"""Events: what people want to be told of. Any code from `operations` upwards records them, in its own transaction.

An event has one audience: the operators, an organization, a tenant or one person. What concerns both the operators
and a tenant is two events, each in words that its audience may read. `dcsuite.webhooks` delivers them.

What must stay true:
- An event commits with the change that it tells of, or not at all.
- A tenant's event holds nothing that the API keeps from it, such as a BMC's address or another tenant.
  The operators' holds none of a tenant's data.
- Numbers are given out under the write lock, so whoever has seen one event has been able to see all earlier ones.
- A kind's name never changes, since receivers filter by it.
"""
