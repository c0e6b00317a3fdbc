---
# DC Suite's alert rules, for the jobs `dcsuite` and `nodes`. Every API process gives the same numbers, hence the max.
groups:
  - name: dcsuite-control-plane
    rules:
      - alert: DcsControlPlaneDown
        expr: absent(up{job="dcsuite"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The control plane cannot be scraped.
          description: Run dcs doctor on its host, and see whether Prometheus's token has expired.
      - alert: DcsWorkerStalled
        expr: >-
          time() - max(dcs_sweep_timestamp_seconds)
          > 3 * max(dcs_sweep_interval_seconds) + max(dcs_sweep_duration_seconds) + 300
          unless max(dcs_paused) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker has swept the fleet lately.
          description: Faults go unnoticed, and operations and webhooks may stand still. Look at the worker's log.
      - alert: DcsSitePaused
        expr: max(dcs_paused) == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: The site has been paused for two hours.
          description: Nothing is repaired or erased meanwhile. Lift the pause when its reason has passed.
      - alert: DcsDataDirFilling
        expr: min(dcs_data_dir_free_bytes) < 5 * 2^30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The control plane's data_dir has less than 5 GiB free.
          description: Operations wait once it is full. Make room, or lower the settings for retention.
      - alert: DcsOperationsFailing
        expr: >-
          max by (kind) (dcs_operations_finished{status="FAILED"}) >= 3
          and max by (kind) (dcs_operations_finished{status="FAILED"})
          > sum by (kind) (max by (kind, status) (dcs_operations_finished)) / 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Most operations of the kind {{ $labels.kind }} have failed in the last day.
          description: Run dcs operation list --status FAILED.
      - alert: DcsWebhookFailing
        expr: max(dcs_webhooks_failing{scope="installation"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A webhook of the installation fails, so somebody is not being told.
          description: Run dcs webhook list.

  - name: dcsuite-fleet
    rules:
      - alert: DcsBmcNetworkDown
        expr: max(dcs_sweep_breaker_open) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Many BMCs have stopped answering at once.
          description: Look at the management network. No machine is judged until they answer again.
      - alert: DcsBmcsSilent
        expr: max(dcs_bmc_errors) > 0 unless max(dcs_sweep_breaker_open) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "BMCs that fail their polls: {{ $value }}."
          description: Run dcs problems.
      - alert: DcsNodesAwaitAnOperator
        expr: max(dcs_nodes_awaiting_an_operator) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Nodes in quarantine that do not come back by themselves: {{ $value }}."
          description: Run dcs problems.
      - alert: DcsMachinesInError
        expr: max(dcs_machines{state="ERROR"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Machines whose onboarding or decommissioning has failed: {{ $value }}."
          description: Run dcs problems.
      - alert: DcsErasesFailing
        expr: max(max_over_time(dcs_erases_failing[30m])) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Released nodes cannot be erased, and may still hold a tenant's data.
          description: Run dcs problems.
      - alert: DcsNodeFaultsUnrepaired
        expr: max(dcs_node_faults) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Nodes of tenants' clusters that cannot work: {{ $value }}."
          description: Run dcs problems, and replace them.
      - alert: DcsNoSpare
        expr: >-
          max by (profile) (dcs_nodes{state="AVAILABLE"}) == 0
          and max by (profile) (dcs_nodes{state="IN_CLUSTER"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The profile {{ $labels.profile }} has no available node.
          description: A faulty node of this profile cannot be replaced.
      - alert: DcsSwitchSilent
        expr: max by (switch) (dcs_switch_errors) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The switch {{ $labels.switch }} cannot be read.
          description: Clusters cannot be made on its ports. Run dcs switch list.
      - alert: DcsIronicSilent
        expr: max(dcs_ironic_errors) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Ironic cannot be read, or lacks many of our nodes.
          description: Its nodes can be neither deployed nor released. Run dcs problems.
      - alert: DcsStorageSilent
        expr: max by (backend) (dcs_storage_errors) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The storage backend {{ $labels.backend }} does not answer.
          description: Run dcs storage-backend list.
      - alert: DcsStorageFilling
        expr: >-
          max by (backend) (dcs_storage_bytes{kind="used"}) / max by (backend) (dcs_storage_bytes{kind="total"}) > 0.85
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The storage backend {{ $labels.backend }} is more than 85% full.
          description: Give it more room before tenants' writes fail.

  # A tenant is root on its nodes, and can make these say anything. Route them by the label tenant.
  - name: dcsuite-nodes
    rules:
      # A cluster without the template monitoring never answers, so only a node that has answered counts.
      - alert: DcsNodeUnreachable
        expr: up{job="nodes"} == 0 and max_over_time(up{job="nodes"}[1d]) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The node {{ $labels.node }} of the cluster {{ $labels.cluster }} has stopped answering.
          description: Run dcs cluster show.
      - alert: DcsGpuHot
        expr: max by (tenant, cluster, node, machine) (DCGM_FI_DEV_GPU_TEMP{job="nodes"}) > 85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A GPU of {{ $labels.machine }} is above 85 degrees Celsius.
          description: Look at its fans, and at the rack's cooling.
      - alert: DcsGpuMissing
        expr: >-
          count by (tenant, cluster, node, machine) (max_over_time(DCGM_FI_DEV_GPU_TEMP{job="nodes"}[6h])
          unless DCGM_FI_DEV_GPU_TEMP{job="nodes"})
          and on (cluster, machine) up{job="nodes"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "GPUs of {{ $labels.machine }} that have stopped reporting: {{ $value }}."
          description: Run dcs cluster check.
      - alert: DcsSlurmNodesDown
        expr: sum by (tenant, cluster) (slurm_nodes{job="nodes", state=~"down|drained"}) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Nodes of the cluster {{ $labels.cluster }} that take no jobs: {{ $value }}."
          description: Run sinfo -R on its head node.
      - alert: DcsNodeDiskFilling
        expr: >-
          min by (tenant, cluster, node, machine) (node_filesystem_avail_bytes{job="nodes", mountpoint="/"}
          / node_filesystem_size_bytes{job="nodes", mountpoint="/"}) < 0.05
        for: 15m
        labels: {severity: info}
        annotations:
          summary: The root filesystem of {{ $labels.node }} in the cluster {{ $labels.cluster }} is nearly full.
          description: Its tenant must make room.
