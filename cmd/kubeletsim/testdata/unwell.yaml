# What TestDoctorNamesTheCure has doctor find.
---
{apiVersion: v1, kind: Pod, metadata: {name: selective, namespace: cure}, spec: {nodeSelector: {disk: ssd}, containers: [{name: c, image: app}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: affine, namespace: cure}, spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists}]}]}}}, containers: [{name: c, image: app}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: intolerant, namespace: cure}, spec: {nodeSelector: {pool: tainted}, containers: [{name: c, image: app}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: large, namespace: cure}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: 100}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: filler, namespace: cure}, spec: {nodeName: cure-0, containers: [{name: c, image: app, resources: {requests: {cpu: 3}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: crowded, namespace: cure}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: 3}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: gpu, namespace: cure}, spec: {containers: [{name: c, image: app, resources: {limits: {example.com/gpu: 2}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: aloof, namespace: cure}, spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: hook}}}]}}, containers: [{name: c, image: app}]}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.example.com}
spec: {}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: sliceless, namespace: cure}
spec: {devices: {requests: [{name: one, exactly: {deviceClassName: gpu.example.com}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: sliceless, namespace: cure}, spec: {resourceClaims: [{name: one, resourceClaimName: sliceless}], containers: [{name: c, image: app}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: classless, namespace: cure}
spec: {devices: {requests: [{name: one, exactly: {deviceClassName: missing.example.com}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: classless, namespace: cure}, spec: {resourceClaims: [{name: one, resourceClaimName: classless}], containers: [{name: c, image: app}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: unclaimed, namespace: cure}, spec: {resourceClaims: [{name: one, resourceClaimTemplateName: missing}], containers: [{name: c, image: app}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: mounts, namespace: cure}, spec: {volumes: [{name: a, secret: {secretName: spare, optional: true}}, {name: b, secret: {secretName: tls}}], containers: [{name: c, image: app, volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}]}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: reads, namespace: cure}, spec: {containers: [{name: c, image: app, envFrom: [{configMapRef: {name: env}}]}]}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp3}
provisioner: ebs.example.com
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: late}
provisioner: ebs.example.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: cure}
spec: {storageClassName: gp3, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: lost, namespace: cure}
spec: {storageClassName: nowhere, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: unused, namespace: cure}
spec: {storageClassName: late, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: cure}
spec: {type: LoadBalancer, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: hook, namespace: cure}
spec: {selector: {app: hook}, ports: [{port: 443}]}
---
apiVersion: v1
kind: Service
metadata: {name: empty, namespace: cure}
spec: {selector: {app: empty}, ports: [{port: 443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: hook}
webhooks:
- name: quotas.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: hook, namespace: cure}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [resourcequotas]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.org}
spec:
  group: example.org
  scope: Cluster
  names: {plural: things, kind: Thing}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: empty, namespace: cure}}}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.example.com}
spec: {group: example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {name: gone, namespace: cure}}
---
{apiVersion: v1, kind: Pod, metadata: {name: huge, namespace: cure}, spec: {containers: [{name: c, image: app, resources: {limits: {hugepages-2Mi: 100Mi, memory: 1Mi}}}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: placeholder, namespace: cure}}
---
{apiVersion: v1, kind: Pod, metadata: {name: keyless, namespace: cure}, spec: {containers: [{name: c, image: app, env: [{name: T, valueFrom: {configMapKeyRef: {name: placeholder, key: token}}}]}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: manual, namespace: cure}, spec: {ports: [{port: 443}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: astray}
webhooks:
- name: port.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: hook, namespace: cure, port: 9443}}
- name: manual.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: manual, namespace: cure}}
