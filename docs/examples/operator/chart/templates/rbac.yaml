apiVersion: v1
kind: ServiceAccount
metadata: {name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: flock}
rules:
- {apiGroups: [example.com], resources: [flocks, flocks/status], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
- {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: flock}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flock}
subjects: [{kind: ServiceAccount, name: operator, namespace: {{ quote .Release.Namespace }} }]
