# The four inputs hold dummy values. docs/kinds/instanceha.md says how to load the real agent.
apiVersion: v1
kind: Namespace
metadata:
  name: openstack-demo
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: instanceha-agent
  namespace: openstack-demo
data:
  instanceha.py: |
    raise SystemExit("This is a placeholder. Load the real agent into ConfigMap instanceha-agent.")
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: openstack-config
  namespace: openstack-demo
data:
  clouds.yaml: |
    clouds:
      default:
        auth:
          auth_url: https://keystone.example.com:5000
          username: admin
          project_name: admin
---
apiVersion: v1
kind: Secret
metadata:
  name: openstack-config-secret
  namespace: openstack-demo
stringData:
  secure.yaml: |
    clouds:
      default:
        auth:
          password: example
---
apiVersion: v1
kind: Secret
metadata:
  name: fencing-secret
  namespace: openstack-demo
stringData:
  fencing.yaml: |
    FencingConfig:
      compute-0:
        agent: noop
---
apiVersion: instanceha.openstack.org/v1beta1
kind: InstanceHa
metadata:
  name: instanceha
  namespace: openstack-demo
spec:
  openStackCloud: default
