# On a real cluster this Job would make the Secret, and fill in each caBundle.
apiVersion: batch/v1
kind: Job
metadata:
  name: certificate
  annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: certgen, image: example.com/certgen, args: [--secret=operator-tls]}]
