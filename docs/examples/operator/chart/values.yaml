webhookPort: 9443
podAnnotations: {}
