---
# The action gives the template __burn_in_taking_part and __burn_in_ring.
__burn_in_job: "{{ lookup('dcsuite.metal.rendered', 'job.sh.j2') }}"
