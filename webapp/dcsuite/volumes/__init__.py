"""Volumes: a tenant's file and block storage, which outlives its clusters.

Who owns what:
- A `StorageBackend` is a storage server or a Ceph cluster. It is reached only through the protocol in `driver`.
- A `Volume` and its `Snapshot`s say what the tenant has claimed, and what the backend has confirmed.
- An `Attachment` says which cluster may use a volume. `clusters.volumes` turns attachments into grants to nodes.

What must stay true:
- A volume is erased only on request, or when the time in which it could be recovered has run out. One that the records
  do not know is never touched.
- A volume that is attached is not erased. It counts as attached until its backend has confirmed that no node has it.
- A block volume has one attachment at a time.
- What a backend has promised stays within its size times `overcommit_percent`.
- A key opens one volume for one node's time in one cluster.
"""
