"""What a vendor needs to know of a machine, and nothing else.

What must stay true:
- A bundle is built from lists of what may go in. No record is copied whole, so a new field stays out.
- What a node has said while a tenant was root on it goes in only as numbers and as words that we know.
- The few free texts are the BMC's own, or ours about parts and firmware. Secrets and names are struck from them.
"""
