apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: secrets
about: the number of Secrets, with as many ConfigMaps
unit: Secrets and ConfigMaps
queues: [garbage_collector_attempt_to_delete, garbage_collector_graph_changes]
size:
  pods: "0"
watch: [v1/secrets, v1/configmaps]
converged: size(secrets) == 1 && size(configmaps) == 1
disturbances:
  # No controller acts on the first two, but several hear of them.
  - name: a changed Secret
    requests:
      - patch: secrets[0]
        with: {stringData: {serial: "value-${{ serial }}"}}
  - name: a changed ConfigMap
    requests:
      - patch: configmaps[0]
        with: {data: {serial: "value-${{ serial }}"}}
  - name: a ConfigMap whose owner is gone
    requests:
      - create: configmaps
        with:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: orphan-${{ serial }}
            ownerReferences: [{apiVersion: v1, kind: Secret, name: gone, uid: "gone-${{ serial }}"}]
    reacted: size(configmaps) == 1
---
apiVersion: v1
kind: Secret
metadata:
  name: load
stringData: {serial: none}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: load
data: {serial: none}
