---
burn_in_level: quick
burn_in_required_checks: []
burn_in_custom_checks: []
burn_in_gpu_count: 0
burn_in_gpu_model: ""
burn_in_interconnect: ethernet
burn_in_rails: []
burn_in_expected: {}
burn_in_is_bystander: false
burn_in_is_reserved: false
burn_in_has_slurm: true
burn_in_mtu: 1500
burn_in_timeout_seconds: 180
