# Services through which the API server does not reach the pod of webhook.yaml.
---
{apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None, selector: {app: hook}, ports: [{port: 443}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: misnamed}, spec: {selector: {app: hook}, ports: [{port: 443, targetPort: webhook}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: outside}, spec: {ports: [{port: 443}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: outside, labels: {kubernetes.io/service-name: outside}}
addressType: IPv4
ports: [{port: 443}]
endpoints: [{addresses: [192.0.2.1]}]
