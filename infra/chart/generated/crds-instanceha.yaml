# Generated from the declarations by `npm run chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: instancehas.instanceha.openstack.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: instanceha.openstack.org
  scope: Namespaced
  names:
    kind: InstanceHa
    listKind: InstanceHaList
    plural: instancehas
    singular: instanceha
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Status
          type: string
          jsonPath: .status.conditions[0].status
        - name: Message
          type: string
          jsonPath: .status.conditions[0].message
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: The agent that fences dead OpenStack compute hosts, with its inputs
            and its heartbeat key.
          properties:
            apiVersion:
              type: string
              description: The version of this object's schema.
            kind:
              type: string
              description: The kind of this object.
            metadata:
              type: object
            spec:
              type: object
              description: An agent that fences dead OpenStack compute hosts and evacuates
                their virtual machines.
              properties:
                containerImage:
                  description: Image that the agent runs in. It needs Python and the OpenStack
                    clients.
                  type: string
                openStackCloud:
                  default: default
                  description: The entry in clouds.yaml to watch. It cannot be changed.
                  type: string
                openStackConfigMap:
                  default: openstack-config
                  description: The ConfigMap that holds clouds.yaml.
                  type: string
                openStackConfigSecret:
                  default: openstack-config-secret
                  description: The Secret that holds secure.yaml.
                  type: string
                fencingSecret:
                  default: fencing-secret
                  description: The Secret that holds fencing.yaml.
                  type: string
                instanceHaConfigMap:
                  default: instanceha-config
                  description: The ConfigMap that holds the agent's config.yaml. It is created
                    with defaults if absent.
                  type: string
                instanceHaKdumpPort:
                  default: 7410
                  description: UDP port for the notices of hosts that are writing a crash dump.
                  type: integer
                  minimum: 1
                  maximum: 65535
                  format: int32
                instanceHaHeartbeatPort:
                  default: 7411
                  description: UDP port for the hosts' heartbeats.
                  type: integer
                  minimum: 1
                  maximum: 65535
                  format: int32
                disabled:
                  default: "False"
                  description: With "True" the agent runs, but fences and evacuates nothing.
                  type: string
                  enum:
                    - "True"
                    - "False"
                auth:
                  description: How the agent signs in to OpenStack, if not as secure.yaml says.
                  type: object
                  properties:
                    applicationCredentialSecret:
                      description: A Secret with AC_ID and AC_SECRET.
                      type: string
                metricsTLS:
                  description: TLS for the metrics and health port.
                  default: {}
                  type: object
                  properties:
                    secretName:
                      description: A Secret with tls.crt and tls.key. The default is
                        cert-instanceha-metrics, if that exists.
                      type: string
                    caBundleSecretName:
                      description: Accepted and not used.
                      type: string
                    minTLSVersion:
                      default: "1.2"
                      description: The oldest TLS version to accept.
                      type: string
                      enum:
                        - "1.2"
                        - "1.3"
                    cipherSuites:
                      default: HIGH:!aNULL:!MD5:!RC4:!3DES:!kRSA
                      description: An OpenSSL cipher list.
                      type: string
                      x-kubernetes-validations:
                        - rule: "!self.matches('(?i)(^|:)[+]*(([AE]?NULL|ALL)(:|$)|@SECLEVEL=0)')"
                          message: NULL, eNULL, aNULL, ALL and @SECLEVEL=0 allow weak ciphers
                caBundleSecretName:
                  description: A Secret with the CAs to trust, under tls-ca-bundle.pem.
                  type: string
                nodeSelector:
                  description: Labels of the nodes that the pod may run on.
                  type: object
                  additionalProperties:
                    type: string
                networkAttachments:
                  description: NetworkAttachmentDefinitions in this namespace, for further pod
                    interfaces.
                  type: array
                  items:
                    type: string
                topologyRef:
                  description: A Topology whose affinity and spread the pod takes.
                  type: object
                  properties:
                    name:
                      description: Name of the Topology.
                      type: string
                    namespace:
                      description: Its namespace, which must be this object's own.
                      type: string
            status:
              type: object
              description: What the last pass found.
              properties:
                conditions:
                  description: Ready first, then the rest by type.
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        description: True, False or Unknown.
                      reason:
                        description: Ready, Init, Requested or Error.
                        type: string
                      severity:
                        description: "Only when False: Error, Warning or Info."
                        type: string
                      message:
                        description: Why, for people.
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When anything else in the condition last changed.
                observedGeneration:
                  description: The generation that the last pass saw.
                  type: integer
                  format: int64
                heartbeatHMACSecret:
                  description: The Secret with the key that signs heartbeats.
                  type: string
                hmacKeyRotationSynced:
                  description: Set while compute hosts still use the previous key.
                  type: string
                  enum:
                    - ""
                    - WaitingForDeployment
                lastAppliedTopology:
                  description: The Topology in use.
                  type: object
                  properties:
                    name:
                      description: Name of the Topology.
                      type: string
                    namespace:
                      description: Its namespace, which must be this object's own.
                      type: string
                networkAttachments:
                  description: The pod's addresses, by network.
                  type: object
                  additionalProperties:
                    type: array
                    items:
                      type: string
                podName:
                  description: Never set.
                  type: string
          x-kubernetes-validations:
            - rule: "(has(self.spec) && self.spec.openStackCloud != '' ?
                self.spec.openStackCloud : 'default') == (has(oldSelf.spec) &&
                oldSelf.spec.openStackCloud != '' ? oldSelf.spec.openStackCloud
                : 'default') || (has(oldSelf.status) &&
                has(oldSelf.status.conditions) &&
                size(oldSelf.status.conditions) > 0 &&
                has(oldSelf.status.conditions[0].message) &&
                oldSelf.status.conditions[0].message.contains('spec.openStackCl\
                oud:'))"
              message: spec.openStackCloud cannot be changed; create another InstanceHa
            - rule: (self.?spec.?instanceHaKdumpPort.orValue(7410) !=
                self.?spec.?instanceHaHeartbeatPort.orValue(7411)) ||
                (oldSelf.hasValue() &&
                !(oldSelf.value().?spec.?instanceHaKdumpPort.orValue(7410) !=
                oldSelf.value().?spec.?instanceHaHeartbeatPort.orValue(7411)))
              message: spec.instanceHaHeartbeatPort must differ from instanceHaKdumpPort
              optionalOldSelf: true
            - rule: oldSelf.hasValue() || self.metadata.name.matches('^[a-z][a-z0-9-]{0,54}$')
              message: its name must start with a letter, and have no dots and at most 55
                characters
              optionalOldSelf: true
