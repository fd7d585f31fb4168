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
