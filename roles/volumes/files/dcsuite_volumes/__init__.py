"""The program that attaches a node's volumes, at each start and whenever its list of them changes.

The role writes the list. Each volume that has been attached has a copy of its entry, and a service that brings it
back at the next start, before Slurm.
"""
