---
- name: Look at the nodes themselves
  hosts: nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Log in
      ansible.builtin.include_tasks: "{{ examples }}/login.yml"

    - name: Run the examples of the modules for templates
      ansible.builtin.include_tasks: "{{ examples }}/{{ item }}.yml"
      loop: [software, template_run]
      when: inventory_hostname in groups.head

    - name: Use each template from the head node
      ansible.builtin.import_tasks: ../expect.yml
      when: inventory_hostname in groups.head
      vars:
        expectations:
          - name: The modules' examples took effect
            run: busybox echo ran; /opt/tools/bin/python -c 'import requests'; runuser -u cluster ssh gpu-2 cat /etc/mine
            prints: ran gpu-2
          - name: Each node exports the temperature of four GPUs
            run: |
              python3 - <<'CODE'
              from urllib.request import urlopen
              for node in "gpu-1", "gpu-2":
                  print(sum(line.startswith(b"DCGM_FI_DEV_GPU_TEMP") for line in urlopen(f"http://{node}:9100/metrics")))
              CODE
            prints: 4 4
          - name: JupyterLab shows /shared to the holder of the token only
            run: |
              touch /shared/proof
              python3 - <<'CODE'
              from http.client import HTTPConnection
              for token in "wrong", "{{ jupyter_token }}":
                  (link := HTTPConnection("127.0.0.1", 8888)).request("GET", f"/api/contents/proof?token={token}")
                  print(link.getresponse().status)
              CODE
            prints: 403 200
          - name: Ray runs a task on each node, and has all GPUs
            run: |
              runuser -l cluster -c '/opt/ray/bin/python -' <<'CODE' | tail -1
              import ray, socket
              ray.init()
              name = ray.remote(num_cpus=0)(lambda: socket.gethostname())
              tasks = [name.options(resources={f"node:10.128.0.{number}": 0.1}).remote() for number in (1, 2)]
              print(*ray.get(tasks), ray.cluster_resources()["GPU"])
              CODE
            prints: gpu-1 gpu-2 8.0
          - name: The user starts a pod, and it runs on the worker
            run: |
              runuser -l cluster -c 'sh -e' <<'CODE'
              kubectl run proof --image=lab.invalid/busybox:1 -- sleep 3600 >&2
              kubectl wait --for=condition=Ready --timeout=300s pod/proof >&2
              kubectl exec proof -- /bin/busybox hostname
              kubectl get pod/proof --output='jsonpath={.spec.nodeName}'
              CODE
            prints: proof gpu-2
