# A kind whose two versions differ, with a conversion webhook and a placeholder for its caBundle.
# The garbage collector reads v2, and v1 is stored.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: mice.zoo.example.com}
spec:
  group: zoo.example.com
  scope: Namespaced
  names: {kind: Mouse, plural: mice}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: Cg==, service: {name: hook, namespace: default, path: /convert}}}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}, color: {type: string}}}}}}
  - name: v2
    served: true
    storage: false
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}, shade: {type: string}}}}}}
