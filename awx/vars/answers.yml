---
# AWX marks answers !unsafe, and ansible-core 2.19 then reads each as bare YAML: a blank is null, and 7 is a number.
# __text has the short answers as trimmed text again, and empty where there was none.
# A play names further ones in __more_names.
__names: "{{ __common_names + __more_names | default([]) }}"
__common_names: [
  address, bmc_address, bmc_fingerprint, bmc_username, burn_in_profiles, cluster, cluster_name, confirm_name,
  dcs_cluster_id, gateway, image_name, image_version, mac, machine, node_group, profile, rack, source_sha256,
  source_url, ssh_host, template, tenant,
]
__answers: >-
  {{ dict(__names | zip(query('ansible.builtin.vars', *__names, default=''))) | dict2items
     | rejectattr('value', 'none') }}
__text: >-
  {{ dict(__names | product([''])) | combine(dict(__answers | map(attribute='key')
                                                  | zip(__answers | map(attribute='value') | map('trim')))) }}
# What cannot be turned back: 1.10 has become 1.1, and off has become false.
__misread: >-
  {{ (__answers | selectattr('value', 'float') + __answers | selectattr('value', 'boolean')) | map(attribute='key')
     + ['bmc_password'] * (bmc_password | default(none) is not none and bmc_password is not string) }}
