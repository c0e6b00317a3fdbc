---
# The job templates, each with the questions of its survey as AWX's API takes them.
awx_job_templates:
  - name: DC Suite - Create a cluster
    description: Reserve, image and check nodes, and join them into a Slurm cluster.
    playbook: awx/create_cluster.yml
    questions:
      - {variable: cluster_name, question_name: Name, type: text, required: true, min: 1, max: 200}
      - &tenant
        variable: tenant
        question_name: Tenant
        question_description: Needed if the token has several.
        type: text
        required: false
      - {variable: profile, question_name: Profile, type: text, required: true, min: 1}
      - {variable: node_count, question_name: Nodes, type: integer, required: true, default: 1, min: 1, max: 10000}
      - variable: image_version
        question_name: Image version
        question_description: Blank for the stable one.
        type: text
        required: false
      - variable: failure_policy
        question_name: When a node fails
        type: multiplechoice
        required: false
        choices: [fail_fast, best_effort]
        default: fail_fast
      - variable: shared_storage_quota_gib
        question_name: Shared storage in GiB
        type: integer
        required: false
        min: 1
        max: 1073741824
      - variable: ends_at
        question_name: End
        question_description: A date or a time in UTC. It is deleted then.
        type: text
        required: false
      - variable: capacity_wait_minutes
        question_name: Minutes to wait for capacity
        type: integer
        required: false
        min: 0
        max: 527040
      - variable: ssh_keys
        question_name: SSH public keys
        question_description: One a line. Blank for the saved keys of the token's owner.
        type: textarea
        required: false
        max: 262144
      - variable: init_script
        question_name: Init script
        question_description: Runs as root on every node. AWX shows it to whoever may see the job.
        type: textarea
        required: false
        max: 262144

  - name: DC Suite - Resize a cluster
    description: Grow or shrink a node group.
    playbook: awx/resize_cluster.yml
    questions:
      - &cluster
        variable: cluster
        question_name: Cluster
        question_description: Its name or id. In a workflow, blank for the cluster of the job before.
        type: text
        required: false
      - *tenant
      - variable: node_group
        question_name: Node group
        question_description: Needed if the cluster has several.
        type: text
        required: false
      - {variable: node_count, question_name: Nodes, type: integer, required: true, min: 0, max: 10000}
      - variable: allow_shrink
        question_name: Allow shrinking
        question_description: Nodes that leave are erased.
        type: multiplechoice
        required: false
        choices: ["no", "yes"]
        default: "no"

  - name: DC Suite - Delete a cluster
    description: Delete a cluster and erase its nodes.
    playbook: awx/delete_cluster.yml
    questions:
      - *cluster
      - *tenant
      - variable: confirm_name
        question_name: The cluster's name again
        question_description: All data on its nodes is destroyed.
        type: text
        required: true
        min: 1

  - name: DC Suite - Power a cluster
    description: Start, stop or reboot a cluster's nodes.
    playbook: awx/power_cluster.yml
    questions:
      - *cluster
      - *tenant
      - variable: power
        question_name: Power
        type: multiplechoice
        required: true
        choices: [started, stopped, rebooted]

  - name: DC Suite - Apply a template
    description: Put packaged software on a running cluster.
    playbook: awx/apply_template.yml
    questions:
      - *cluster
      - *tenant
      - variable: template
        question_name: Template
        question_description: For example jupyterlab, kubernetes, monitoring or ray.
        type: text
        required: true
        min: 1
      - variable: template_inputs
        question_name: Inputs
        question_description: A mapping in YAML or JSON.
        type: textarea
        required: false
        max: 262144
      - variable: template_secret_inputs
        question_name: Secret inputs
        question_description: A mapping on one line, which AWX keeps encrypted.
        type: password
        required: false
        max: 262144
      - variable: template_hosts
        question_name: Nodes
        question_description: Host names, with commas between. Blank for all, or for those that have it already.
        type: text
        required: false

  - name: DC Suite - Publish a port
    description: Give a web server on a cluster an HTTPS address, change who gets in, or take the address away.
    playbook: awx/publish_port.yml
    questions:
      - *cluster
      - *tenant
      - {variable: port_name, question_name: Name, type: text, required: true, min: 1, max: 40}
      - variable: port_number
        question_name: Port
        question_description: A new one needs it. Of one that exists, what you leave blank stays as it is.
        type: integer
        required: false
        min: 1
        max: 65535
      - variable: port_node
        question_name: Node
        question_description: Its host name. At first the head node.
        type: text
        required: false
      - variable: port_access
        question_name: Who gets in
        question_description: At first the cluster's users, after signing in.
        type: multiplechoice
        choices: [users, networks, public]
        required: false
      - variable: port_networks
        question_name: Networks
        question_description: For the access networks, with commas between.
        type: text
        required: false
      - variable: port_state
        question_name: State
        type: multiplechoice
        choices: [enabled, disabled, removed]
        default: enabled
        required: true

  - name: DC Suite - Onboard a machine
    description: Register a machine if it is new, erase and validate it, and put it in the pool.
    playbook: awx/onboard_machine.yml
    questions:
      - variable: machine
        question_name: Machine
        question_description: If it is registered, what you leave blank stays as it is.
        type: text
        required: true
        min: 1
      - {variable: profile, question_name: Profile, type: text, required: false}
      - {variable: bmc_address, question_name: BMC address, type: text, required: false}
      - {variable: bmc_username, question_name: BMC user, type: text, required: false}
      - {variable: bmc_password, question_name: BMC password, type: password, required: false}
      - variable: bmc_fingerprint
        question_name: BMC certificate's SHA-256 fingerprint
        question_description: For a certificate that no trusted CA signed.
        type: text
        required: false
      - {variable: mac, question_name: MAC address, type: text, required: false}
      - {variable: address, question_name: Address with prefix length, type: text, required: false}
      - {variable: gateway, question_name: Gateway, type: text, required: false}
      - variable: ssh_host
        question_name: SSH host
        question_description: Instead of an address, where DHCP gives one out.
        type: text
        required: false
      - {variable: rack, question_name: Rack, type: text, required: false}
      - variable: erase_disks
        question_name: Erase all its disks
        type: multiplechoice
        required: true
        choices: ["no", "yes"]
        default: "no"

  - name: DC Suite - Build and burn in an image
    description: Build or import an image, prove it on available nodes, and promote it.
    playbook: awx/build_image.yml
    questions:
      - {variable: image_name, question_name: Image, type: text, required: true, min: 1}
      - {variable: image_version, question_name: Version, type: text, required: true, min: 1}
      - variable: recipe
        question_name: Recipe
        question_description: In YAML or JSON. Blank for the default.
        type: textarea
        required: false
        max: 262144
      - variable: source_url
        question_name: URL of a disk image
        question_description: To import it instead.
        type: text
        required: false
        max: 8192
      - {variable: source_sha256, question_name: Its SHA-256, type: text, required: false}
      - variable: burn_in_profiles
        question_name: Profiles to burn in on
        question_description: With commas between them.
        type: text
        required: true
        min: 1
      - variable: burn_in_node_count
        question_name: Nodes for each burn-in
        type: integer
        required: false
        min: 1
        max: 10000
      - variable: image_state
        question_name: Promote it to
        type: multiplechoice
        required: true
        choices: [built, canary, stable]
        default: canary
