---
storage_is_a_volume: false
storage_local_scratch: false
storage_shared_homes: true
storage_mounts: []
