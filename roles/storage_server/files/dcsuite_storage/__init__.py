"""The program through which the control plane uses a storage server.

It is the forced command of the control plane's SSH key. A request is JSON on stdin, and the answer JSON on stdout.

What must stay true:
- Every request can be repeated, also after a crash in the middle of it.
- NFS and iSCSI are reached only through the tunnel, where a packet's source address is proved by its sender's key.
- A block that one volume has used reads as zeros in the next.
- Nothing on this host interprets what a tenant has written to a block volume.
"""
