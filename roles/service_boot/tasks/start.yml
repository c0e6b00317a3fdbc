---
# Before the medium exists, so that the old system cannot read its keys.
- name: Power the host off
  dcsuite.metal.bmc_power:
    state: powered_off

- name: Make a boot medium with keys for this boot only
  dcsuite.metal.service_medium:
    image_dir: "{{ service_boot_image_dir }}"
    dest: "{{ __service_boot_slot.path }}/service.iso"
    client_key_file: "{{ service_boot_key_dir }}/key"
    network: "{{ service_boot_network }}"
    network_boot_dir: "{{ service_boot_network_boot_dir if __service_boot_method == 'network' else '' }}"
  register: __service_boot_medium

- name: Boot it
  block:
    - name: Insert the boot medium
      dcsuite.metal.bmc_media:
        image: "{{ service_boot_media_url }}/{{ __service_boot_file }}"
      when: __service_boot_method == 'virtual_media'

    - name: Choose the medium for the next boot
      dcsuite.metal.bmc_boot:
        device: "{{ 'cd' if __service_boot_method == 'virtual_media' else 'network' }}"
        target: "{{ service_boot_target }}"
        url: "{{ service_boot_node_media_url ~ '/' ~ __service_boot_file if __service_boot_method == 'http_uri' else '' }}"

    - name: Report that the host is being powered on
      ansible.builtin.set_stats:
        per_host: true
        aggregate: false
        data: {powered_on: true}

    - name: Power the host on
      dcsuite.metal.bmc_power:
        state: powered_on

    - name: Wait for the service image
      ansible.builtin.import_role:
        name: dcsuite.metal.login
        public: false
      vars:
        login_system: the service image
        login_client_key_file: "{{ service_boot_key_dir }}/key"
        login_host_public_key: "{{ __service_boot_medium.host_public_key }}"
        login_timeout_seconds: >-
          {{ [service_boot_timeout_seconds | int, service_boot_window_seconds | int] | min
             if __service_boot_method == 'network' else service_boot_timeout_seconds }}

  always:
    - name: Eject the boot medium
      dcsuite.metal.bmc_media:
        state: ejected
      when: __service_boot_method == 'virtual_media'
