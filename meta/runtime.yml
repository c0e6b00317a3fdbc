---
requires_ansible: ">=2.19.0"
action_groups:
  api:
    - closed_month
    - cluster
    - cluster_info
    - grant
    - grant_info
    - image
    - image_info
    - login_info
    - machine
    - machine_info
    - mount
    - mount_info
    - organization
    - organization_info
    - organization_rate
    - organization_rate_info
    - profile
    - profile_info
    - rate
    - rate_info
    - ssh_key
    - ssh_key_info
    - stack
    - stack_info
    - storage_backend
    - storage_backend_info
    - storage_rate
    - switch
    - switch_info
    - tenant
    - tenant_info
    - volume
    - volume_attachment
    - volume_info
    - volume_snapshot
  bmc: [bmc_boot, bmc_boot_info, bmc_info, bmc_media, bmc_power]
