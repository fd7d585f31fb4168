# A licensed Coder with its database, a pool of provisioners and a workspace proxy.
# On a real cluster, put in your own licence, and use a database that keeps its data.
apiVersion: v1
kind: Namespace
metadata:
  name: coder
---
apiVersion: v1
kind: Secret
metadata:
  name: coder-license
  namespace: coder
stringData:
  # Only the demo's stand-in for Coder accepts this one.
  license: eyJhbGciOiJub25lIn0.eyJqdGkiOiJkZW1vIiwiZmVhdHVyZXMiOnsiZXh0ZXJuYWxfcHJvdmlzaW9uZXJfZGFlbW9ucyI6MSwid29ya3NwYWNlX3Byb3h5IjoxLCJtdWx0aXBsZV9vcmdhbml6YXRpb25zIjoxfX0.stand-in
---
apiVersion: v1
kind: Secret
metadata:
  name: coder-db
  namespace: coder
stringData:
  password: change-me
  url: postgres://coder:change-me@coder-db/coder?sslmode=disable
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coder-db
  namespace: coder
spec:
  selector:
    matchLabels: { app: coder-db }
  template:
    metadata:
      labels: { app: coder-db }
    spec:
      containers:
        - name: postgres
          image: postgres:17
          env:
            - name: POSTGRES_USER
              value: coder
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: { name: coder-db, key: password }
---
apiVersion: v1
kind: Service
metadata:
  name: coder-db
  namespace: coder
spec:
  selector: { app: coder-db }
  ports:
    - port: 5432
---
apiVersion: coder.com/v1alpha1
kind: CoderControlPlane
metadata:
  name: coder
  namespace: coder
spec:
  licenseSecretRef:
    name: coder-license
  extraEnv:
    - name: CODER_PG_CONNECTION_URL
      valueFrom:
        secretKeyRef: { name: coder-db, key: url }
---
apiVersion: coder.com/v1alpha1
kind: CoderProvisioner
metadata:
  name: ci
  namespace: coder
spec:
  controlPlaneRef:
    name: coder
  replicas: 2
  tags:
    scope: organization
---
apiVersion: coder.com/v1alpha1
kind: CoderWorkspaceProxy
metadata:
  name: europe
  namespace: coder
spec:
  bootstrap:
    coderURL: http://coder.coder.svc.cluster.local
    # The control plane writes this Secret.
    credentialsSecretRef:
      name: coder-operator-token
    displayName: Europe
  extraEnv:
    - name: CODER_ACCESS_URL
      value: http://wsproxy-europe.coder.svc.cluster.local
