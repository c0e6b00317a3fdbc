---
requires_ansible: ">=2.19.0"
action_groups:
  api:
    - cluster
    - cluster_info
    - grant
    - grant_info
    - image
    - image_info
    - machine
    - machine_info
    - mount
    - mount_info
    - organization
    - organization_info
    - profile
    - profile_info
    - rate
    - rate_info
    - ssh_key
    - ssh_key_info
    - stack
    - stack_info
    - switch
    - switch_info
    - tenant
    - tenant_info
  bmc: [bmc_boot, bmc_boot_info, bmc_info, bmc_media, bmc_power]
