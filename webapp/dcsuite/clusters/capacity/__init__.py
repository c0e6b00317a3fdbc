"""Selling capacity: reservations, the ends of clusters, and creates that wait for nodes.

A reservation here is a promise of nodes to a tenant. It is neither the purpose of a hold, nor Slurm's reservation.

Who owns what:
- `book` is the arithmetic, and is pure. `reading` fills a book from the records, for one profile and one moment.
- A `Reservation` names no machines. A `Draw` says how many of a cluster's nodes count against one.
- A `ClusterEnd` says when a cluster is deleted. A create that waits is only its operation.

What must stay true:
- No request makes a reservation lack more nodes. Whatever takes a node asks `admission`, and whatever moves an end
  or a window has `risks` compare the book before and after, both under the write lock.
- A node counts as free again only if its cluster has an end, and only after the gap for its erase.
- A cluster has an end or deletion protection, never both.
- No cluster is deleted at its end unless it was warned, while the control plane ran.
- Only its owner can bring a cluster's end nearer than the time of a last warning.
"""
