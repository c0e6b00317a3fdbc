"""Everything that is broken now, worked out from the records each time that somebody asks.

Each module here has a function `find(caller)`, which yields the problems of one subject that the caller may see.
`listing` names those functions. A problem is never stored, so it is gone as soon as its cause is.

What must stay true:
- A `find` makes a few queries, however many machines, clusters or problems there are.
- A `find` checks the caller's permission itself. A tenant is told nothing of BMCs or of other tenants.
- Nothing is listed while all is well.
"""
