# A made-up dump with what those of real clusters hold. The test copies the
# namespace "shop", and takes other kinds out of each copy.
x-parts:
  size: &size {cpu: "8", memory: 32Gi, pods: "110"}
  free: &free {cpu: 7910m, memory: 30Gi, pods: "110"}
  node: &node
    capacity: *size
    allocatable: *free
    addresses: [{type: InternalIP, address: 127.0.0.1}, {type: ExternalIP, address: 198.51.100.7}]
    conditions: [{type: Ready, status: "True", reason: KubeletReady}]
    nodeInfo: {bootID: 1b, machineID: 2c, systemUUID: 3d, containerRuntimeVersion: "cri-o://1.31.0", kubeletVersion: v1.31.4}
  running: &running
    phase: Running
    podIP: 10.0.1.7
    startTime: "2024-01-01T00:00:00Z"
    conditions: [{type: Ready, status: "True"}]
    containerStatuses: [{name: c, ready: true, restartCount: 2, containerID: "cri-o://ab12", state: {running: {startedAt: "2024-01-02T00:00:00Z"}}}]
  app: &app
    containers: [{name: c, image: example.com/app, resources: {requests: {cpu: 10m}}}]
  web: &web
    serviceAccountName: web
    priorityClassName: important
    containers:
    - name: c
      image: example.com/web
      env: [{name: MODE, value: hidden}, {name: KEY, valueFrom: {secretKeyRef: {name: web, key: key}}}]
      volumeMounts: [{name: settings, mountPath: /settings}]
      livenessProbe: {httpGet: {port: 80}}
    volumes: [{name: settings, configMap: {name: web, items: [{key: a, path: a}]}}]
  webOwner: &webOwner [{apiVersion: apps/v1, kind: ReplicaSet, name: web-new, uid: uid-web-new, controller: true}]
  dbOwner: &dbOwner [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: uid-db, controller: true}]
  agentOwner: &agentOwner [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: uid-agent, controller: true}]
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: a-1
    labels: {kubernetes.io/hostname: a-1, kubernetes.io/os: linux, topology.kubernetes.io/zone: a, agent: "yes"}
    managedFields: [{manager: kubelet, operation: Update}]
  spec: {providerID: "example:///a-1", podCIDR: 10.0.1.0/24, podCIDRs: [10.0.1.0/24, "fd00::/64"]}
  status: *node
- {apiVersion: v1, kind: Node, metadata: {name: b-1, labels: {kubernetes.io/os: linux, topology.kubernetes.io/zone: b, agent: "yes"}}, status: *node}
- apiVersion: v1
  kind: Node
  metadata: {name: a-windows, labels: {kubernetes.io/os: windows, topology.kubernetes.io/zone: a}}
  spec: {taints: [{key: os, value: windows, effect: NoSchedule}]}
  status: *node
- apiVersion: v1
  kind: Node
  metadata: {name: b-windows, labels: {kubernetes.io/os: windows, topology.kubernetes.io/zone: b}}
  spec: {taints: [{key: os, value: windows, effect: NoSchedule}]}
  status: *node
- apiVersion: v1
  kind: Node
  metadata: {name: b-cordoned, labels: {topology.kubernetes.io/zone: b}}
  spec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}, {key: retiring, effect: NoExecute}]}
  status: *node
- apiVersion: v1
  kind: Node
  metadata: {name: b-lost, labels: {topology.kubernetes.io/zone: b}}
  spec: {taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}, {key: node.kubernetes.io/unreachable, effect: NoExecute}]}
  status: {<<: *node, conditions: [{type: Ready, status: Unknown, reason: NodeStatusUnknown}]}
- apiVersion: v1
  kind: Node
  metadata: {name: b-broken, labels: {topology.kubernetes.io/zone: b}}
  spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}, {key: node.kubernetes.io/not-ready, effect: NoExecute}]}
  status: {<<: *node, conditions: [{type: Ready, status: "False", reason: KubeletNotReady}]}
- apiVersion: v1
  kind: Node
  metadata: {name: b-full, labels: {topology.kubernetes.io/zone: b}}
  spec: {taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]}
  status: {<<: *node, conditions: [{type: Ready, status: "True"}, {type: DiskPressure, status: "True"}]}

# Of these, any would stop the twin from making pods or deleting namespaces.
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: guard}
  webhooks:
  - name: guard.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: guard, name: guard}}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"]}]
- {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.custom.example.com}, spec: {service: {namespace: a, name: b}}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: queues.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Queue, plural: queues}
    conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: guard, name: guard}}}}
    versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com}

# Namespaced objects, and those that are named after the namespace.
- apiVersion: v1
  kind: Service
  metadata: {namespace: shop, name: web}
  spec: {selector: {app: web}, clusterIP: 172.20.0.9, clusterIPs: [172.20.0.9, "fd01::9"], ipFamilies: [IPv4, IPv6], ports: [{port: 80}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {namespace: shop, name: web, uid: uid-web}
  spec: {replicas: 4, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: *web}}
# Its template differed only in a value that somebody has blanked.
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    namespace: shop
    name: web-old
    creationTimestamp: "2023-01-01T00:00:00Z"
    labels: {app: web, pod-template-hash: old}
    annotations: {deployment.kubernetes.io/revision: "1"}
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: uid-web, controller: true}]
  spec: {replicas: 0, selector: {matchLabels: {app: web, pod-template-hash: old}}, template: {metadata: {labels: {app: web, pod-template-hash: old}}, spec: *web}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    namespace: shop
    name: web-new
    uid: uid-web-new
    creationTimestamp: "2024-01-01T00:00:00Z"
    labels: &webLabels {app: web, pod-template-hash: new}
    annotations: {deployment.kubernetes.io/revision: "2"}
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: uid-web, controller: true}]
  spec: {replicas: 4, selector: {matchLabels: *webLabels}, template: {metadata: {labels: *webLabels}, spec: *web}}
- apiVersion: autoscaling/v1
  kind: HorizontalPodAutoscaler
  metadata: {namespace: shop, name: web}
  spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: web-new-well, labels: *webLabels, ownerReferences: *webOwner, finalizers: [example.com/operator]}
  spec: {<<: *web, nodeName: a-1, priority: 1000}
  status: *running
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: web-new-unready, labels: *webLabels, ownerReferences: *webOwner}
  spec: {<<: *web, nodeName: b-1, priority: 1000}
  status: {<<: *running, conditions: [{type: Ready, status: "False"}], containerStatuses: [{name: c, restartCount: 1, state: {running: {}}}]}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: web-new-crashing, labels: *webLabels, ownerReferences: *webOwner}
  spec: {<<: *web, nodeName: a-1, priority: 1000}
  status:
    <<: *running
    conditions: [{type: Ready, status: "False"}]
    containerStatuses:
    - name: c
      restartCount: 917
      state: {waiting: {reason: CrashLoopBackOff, message: back-off 5m0s}}
      lastState: {terminated: {exitCode: 1, reason: Error, startedAt: "2024-01-02T00:00:00Z", finishedAt: "2024-01-02T00:00:01Z"}}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: web-new-pulling, labels: *webLabels, ownerReferences: *webOwner}
  spec: {<<: *web, nodeName: b-1, priority: 1000}
  status: {phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: ImagePullBackOff}}}]}

# A rollout that is under way.
- apiVersion: apps/v1
  kind: Deployment
  metadata: {namespace: shop, name: api}
  spec: {replicas: 2, selector: {matchLabels: {app: api}}, template: {metadata: {labels: {app: api}}, spec: *app}}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: api-1-x, labels: {app: api, pod-template-hash: "1"}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-1, uid: uid-api-1, controller: true}]}
  spec: {<<: *app, nodeName: b-1}
  status: *running
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: api-2-x, labels: {app: api, pod-template-hash: "2"}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-2, uid: uid-api-2, controller: true}]}
  spec: {<<: *app, nodeName: b-1}
  status: *running

- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {namespace: shop, name: db, uid: uid-db}
  spec:
    replicas: 2
    serviceName: db
    selector: {matchLabels: {app: db}}
    template: {metadata: {labels: {app: db}}, spec: &db {containers: [{name: c, image: example.com/db, volumeMounts: [{name: data, mountPath: /data}]}]}}
    volumeClaimTemplates: [{metadata: {name: data}, spec: &claim {accessModes: [ReadWriteOnce], storageClassName: disk, resources: {requests: {storage: 1Gi}}}}]
  status: {replicas: 2, currentRevision: db-abc, updateRevision: db-abc}
- apiVersion: apps/v1
  kind: ControllerRevision
  metadata: {namespace: shop, name: db-abc, labels: {app: db}, ownerReferences: *dbOwner}
  revision: 1
  data: {spec: {template: {$patch: replace, metadata: {creationTimestamp: null, labels: {app: db}}, spec: {containers: [{name: c, image: example.com/db, env: [{name: A, value: b}]}]}}}}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: db-0, labels: {app: db, controller-revision-hash: db-abc, statefulset.kubernetes.io/pod-name: db-0}, ownerReferences: *dbOwner}
  spec: {<<: *db, nodeName: b-1, hostname: db-0, subdomain: db, volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]}
  status: *running
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: db-1, labels: {app: db, controller-revision-hash: db-abc, statefulset.kubernetes.io/pod-name: db-1}, ownerReferences: *dbOwner}
  spec: {<<: *db, nodeName: a-1, hostname: db-1, subdomain: db, volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-1}}]}
  status: *running
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: data-db-1}, spec: {<<: *claim, volumeName: shop-1}, status: {phase: Bound}}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: shop-1}
  spec:
    accessModes: [ReadWriteOnce]
    capacity: {storage: 1Gi}
    storageClassName: disk
    csi: {driver: disk.example.com, volumeHandle: shop-1}
    claimRef: {namespace: shop, name: data-db-1, uid: uid-claim}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}}
  status: {phase: Bound}

- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {namespace: shop, name: agent, uid: uid-agent}
  spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: {<<: *app, nodeSelector: {agent: "yes"}}}}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: agent-a, labels: {app: agent, controller-revision-hash: abc}, ownerReferences: *agentOwner}
  spec: {<<: *app, nodeName: a-1, hostNetwork: true}
  status: *running
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: agent-b, labels: {app: agent, controller-revision-hash: abc}, ownerReferences: *agentOwner}
  spec: {<<: *app, nodeName: b-1, hostNetwork: true}
  status: *running

- apiVersion: batch/v1
  kind: CronJob
  metadata: {namespace: shop, name: report, uid: uid-report, creationTimestamp: "2024-01-01T00:00:00Z"}
  spec: {schedule: "* * * * *", successfulJobsHistoryLimit: 0, jobTemplate: {spec: {template: {spec: &job {<<: *app, restartPolicy: Never}}}}}
- apiVersion: batch/v1
  kind: Job
  metadata: {namespace: shop, name: report-1, ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: report, uid: uid-report, controller: true}]}
  spec: {ttlSecondsAfterFinished: 60, manualSelector: true, selector: {matchLabels: {job: "1"}}, template: {metadata: {labels: {job: "1"}}, spec: *job}}
  status: {succeeded: 1, conditions: [{type: Complete, status: "True", lastTransitionTime: "2024-01-01T00:00:00Z"}]}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: report-1-x, labels: {job: "1"}, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: report-1, uid: uid-report-1, controller: true}]}
  spec: {<<: *job, nodeName: gone}
  status: {phase: Succeeded, containerStatuses: [{name: c, state: {terminated: {exitCode: 0, reason: Completed, startedAt: "2024-01-02T00:00:00Z", finishedAt: "2024-01-02T00:00:01Z"}}}]}
- apiVersion: batch/v1
  kind: Job
  metadata: {namespace: shop, name: train}
  spec: {activeDeadlineSeconds: 3600, manualSelector: true, selector: {matchLabels: {job: train}}, template: {metadata: {labels: {job: train}}, spec: *job}}
  status: {active: 1, startTime: "2024-01-01T00:00:00Z"}
- apiVersion: v1
  kind: Pod
  metadata:
    namespace: shop
    name: train-x
    labels: {job: train}
    finalizers: [batch.kubernetes.io/job-tracking]
    ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, uid: uid-train, controller: true}]
  spec: {<<: *job, nodeName: b-1, activeDeadlineSeconds: 60}
  status: *running

- {apiVersion: example.com/v2, kind: Queue, metadata: {namespace: shop, name: mail, uid: uid-mail}, spec: {size: 3}}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: mail-0, ownerReferences: [{apiVersion: example.com/v2, kind: Queue, name: mail, uid: uid-mail, controller: true}]}
  spec: {<<: *app, nodeName: b-1}
  status: *running
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: canary-x, ownerReferences: [{apiVersion: rollouts.example.org/v1alpha1, kind: Rollout, name: canary, uid: uid-canary, controller: true}]}
  spec: {<<: *app, nodeName: b-cordoned}
  status: *running
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: iis-x, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: iis, uid: uid-iis, controller: true}]}
  spec: {<<: *app, nodeName: a-windows, os: {name: windows}, nodeSelector: {kubernetes.io/os: windows}, tolerations: [{key: os, operator: Exists}]}
  status: *running
- apiVersion: v1
  kind: Pod
  metadata:
    namespace: shop
    name: proxy-a-1
    annotations: {kubernetes.io/config.mirror: abc}
    ownerReferences: [{apiVersion: v1, kind: Node, name: a-1, uid: node-a-1, controller: true}]
  spec: {<<: *app, nodeName: a-1, hostNetwork: true, priorityClassName: system-node-critical}
  status: *running
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: script}
  spec: {nodeName: b-full, initContainers: [{name: i, image: busybox}], containers: [{name: c, image: busybox, command: [sh, -c, "exit 1"]}]}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: stranded}
  spec: {<<: *app, nodeName: b-lost, tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]}
  status: {<<: *running, conditions: [{type: Ready, status: "False"}]}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: stuck}, spec: {<<: *app, nodeName: b-broken}, status: {<<: *running, conditions: [{type: Ready, status: "False"}]}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: evicted}, spec: {<<: *app, nodeName: b-1}, status: {phase: Failed, reason: Evicted}}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: huge}
  spec: {containers: [{name: c, image: example.com/app, resources: {requests: {cpu: "64"}}}]}
  status: {phase: Pending}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: leaving, deletionTimestamp: "2024-01-03T00:00:00Z", deletionGracePeriodSeconds: 30}
  spec: {<<: *app, nodeName: b-1}
  status: *running
