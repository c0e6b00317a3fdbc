"""Whether a cluster is well: the checks before the handover and after it, and what follows from them."""
