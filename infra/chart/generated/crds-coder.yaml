# Generated from the declarations by `npm run chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: codercontrolplanes.coder.com
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: coder.com
  scope: Namespaced
  names:
    kind: CoderControlPlane
    listKind: CoderControlPlaneList
    plural: codercontrolplanes
    singular: codercontrolplane
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Replicas
          type: integer
          jsonPath: .status.readyReplicas
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Licence
          type: string
          jsonPath: .status.licenseTier
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A Coder server, with its workspace permissions, an operator token
            and a licence.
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
              description: A Coder server.
              properties:
                image:
                  description: Container image. The default is ghcr.io/coder/coder:latest.
                  type: string
                replicas:
                  description: How many pods to run. The default is 1.
                  type: integer
                  minimum: 0
                  format: int32
                extraArgs:
                  description: Added after the container's own arguments.
                  type: array
                  items:
                    type: string
                extraEnv:
                  description: Added after the container's own environment.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        description: Name of the variable.
                      value:
                        description: Its value.
                        type: string
                      valueFrom:
                        description: Where its value comes from, as in a pod.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-preserve-unknown-fields: true
                imagePullSecrets:
                  description: Passed to the pods as they are.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                envFrom:
                  description: ConfigMaps and Secrets to take variables from.
                  type: array
                  items:
                    type: object
                    properties:
                      prefix:
                        description: Put before the name of each variable.
                        type: string
                      configMapRef:
                        description: A ConfigMap whose entries become variables.
                        type: object
                        properties:
                          name:
                            description: Name of the ConfigMap.
                            type: string
                          optional:
                            description: Whether pods may start without it.
                            type: boolean
                        x-kubernetes-preserve-unknown-fields: true
                      secretRef:
                        description: A Secret whose entries become variables.
                        type: object
                        properties:
                          name:
                            description: Name of the Secret.
                            type: string
                          optional:
                            description: Whether pods may start without it.
                            type: boolean
                        x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: self.all(each, !has(each.configMapRef) || !has(each.secretRef))
                      message: an entry has both configMapRef and secretRef; make it two entries
                envUseClusterAccessURL:
                  description: Whether an unset CODER_ACCESS_URL becomes the Service's URL. On by
                    default.
                  type: boolean
                database:
                  description: Coder's PostgreSQL database.
                  type: object
                  required:
                    - connectionSecretRef
                  properties:
                    connectionSecretRef:
                      type: object
                      required:
                        - name
                      description: The entry that holds its URL. Both name and key are needed, and
                        extraEnv must not set CODER_PG_CONNECTION_URL.
                      properties:
                        name:
                          type: string
                          description: Name of a Secret in the same namespace.
                        key:
                          description: Entry in that Secret.
                          type: string
                service:
                  description: The Service in front of the pods.
                  type: object
                  properties:
                    type:
                      description: Type of the Service. The default is ClusterIP.
                      type: string
                    port:
                      description: Its port. The default is 80.
                      type: integer
                      minimum: 0
                      maximum: 65535
                      format: int32
                    annotations:
                      description: Its annotations.
                      type: object
                      additionalProperties:
                        type: string
                expose:
                  description: "A way in from outside the cluster: ingress or gateway, not both."
                  type: object
                  properties:
                    ingress:
                      description: An Ingress.
                      type: object
                      required:
                        - host
                      properties:
                        className:
                          description: Its IngressClass.
                          type: string
                        host:
                          type: string
                          description: Coder's host name.
                        wildcardHost:
                          description: The wildcard host name of workspace apps.
                          type: string
                        annotations:
                          description: Its annotations.
                          type: object
                          additionalProperties:
                            type: string
                        tls:
                          description: Certificates that the ingress controller serves.
                          type: object
                          properties:
                            secretName:
                              description: The TLS Secret for host.
                              type: string
                            wildcardSecretName:
                              description: The TLS Secret for wildcardHost.
                              type: string
                    gateway:
                      description: An HTTPRoute of the Gateway API.
                      type: object
                      required:
                        - host
                        - parentRefs
                      properties:
                        host:
                          type: string
                          description: Coder's host name.
                        wildcardHost:
                          description: The wildcard host name of workspace apps.
                          type: string
                        parentRefs:
                          minItems: 1
                          type: array
                          description: The Gateways to attach to.
                          items:
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                type: string
                                description: Name of a Gateway.
                              namespace:
                                description: Its namespace.
                                type: string
                              sectionName:
                                description: One of its listeners.
                                type: string
                operatorAccess:
                  description: The owner token that is written to Coder's database for automation.
                  type: object
                  properties:
                    disabled:
                      description: Revokes the token and deletes its Secret.
                      type: boolean
                    generatedTokenSecretName:
                      description: The Secret that keeps it. The default is NAME-operator-token.
                      type: string
                licenseSecretRef:
                  description: A licence to keep uploaded, by default under `license`.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      description: Name of a Secret in the same namespace.
                    key:
                      description: Entry in that Secret.
                      type: string
                serviceAccount:
                  description: The account that Coder's pods run as.
                  type: object
                  properties:
                    disableCreate:
                      description: Use an account that exists.
                      type: boolean
                    name:
                      description: Its name. The default is this object's name.
                      type: string
                    labels:
                      description: Its labels.
                      type: object
                      additionalProperties:
                        type: string
                    annotations:
                      description: Its annotations.
                      type: object
                      additionalProperties:
                        type: string
                rbac:
                  description: That account's permissions to run workspaces.
                  type: object
                  properties:
                    workspacePerms:
                      description: Whether it gets any. On by default.
                      type: boolean
                    enableDeployments:
                      description: Whether they cover Deployments, beside pods and volume claims. On
                        by default.
                      type: boolean
                    extraRules:
                      description: More RBAC rules. Outboard can grant only permissions that it holds.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    workspaceNamespaces:
                      description: Other namespaces where it gets them, if the installer allows.
                      type: array
                      items:
                        type: string
                readinessProbe:
                  description: The readiness probe on /healthz. On by default.
                  type: object
                  properties:
                    enabled:
                      description: Whether the container has this probe.
                      type: boolean
                    initialDelaySeconds:
                      description: Wait before the first check. The default is 0.
                      type: integer
                      format: int32
                    periodSeconds:
                      description: Time between checks. The default is 10.
                      type: integer
                      format: int32
                    timeoutSeconds:
                      description: Time limit of a check. The default is 1.
                      type: integer
                      format: int32
                    successThreshold:
                      description: Good checks in a row that count as success. The default is 1.
                      type: integer
                      format: int32
                    failureThreshold:
                      description: Bad checks in a row that count as failure. The default is 3.
                      type: integer
                      format: int32
                livenessProbe:
                  description: The liveness probe on /healthz. Off by default.
                  type: object
                  properties:
                    enabled:
                      description: Whether the container has this probe.
                      type: boolean
                    initialDelaySeconds:
                      description: Wait before the first check. The default is 0.
                      type: integer
                      format: int32
                    periodSeconds:
                      description: Time between checks. The default is 10.
                      type: integer
                      format: int32
                    timeoutSeconds:
                      description: Time limit of a check. The default is 1.
                      type: integer
                      format: int32
                    successThreshold:
                      description: Good checks in a row that count as success. The default is 1.
                      type: integer
                      format: int32
                    failureThreshold:
                      description: Bad checks in a row that count as failure. The default is 3.
                      type: integer
                      format: int32
                tls:
                  description: TLS served by Coder itself.
                  type: object
                  properties:
                    secretNames:
                      description: TLS Secrets to serve. TLS is on when there is one.
                      type: array
                      items:
                        type: string
                    operatorAccess:
                      description: Has Outboard call Coder over verified TLS, and never on the plain
                        port.
                      type: object
                      properties:
                        caBundleRef:
                          description: The authorities to trust. The default is the system's.
                          type: object
                          required:
                            - name
                            - key
                          properties:
                            name:
                              type: string
                              description: Name of a ConfigMap in the same namespace.
                            key:
                              type: string
                              description: Entry that holds the PEM certificates.
                        serverName:
                          description: The name that the certificate must cover. The default is the
                            Service's.
                          type: string
                certs:
                  description: Certificate authorities for Coder to trust.
                  type: object
                  properties:
                    secrets:
                      description: Each is mounted in /etc/ssl/certs.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - key
                        properties:
                          name:
                            type: string
                            description: Name of a Secret in the same namespace.
                          key:
                            type: string
                            description: Entry that holds the certificate.
                resources:
                  description: Requests and limits of the container.
                  type: object
                  properties:
                    limits:
                      description: The most that the container may use.
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        anyOf:
                          - type: integer
                          - type: string
                    requests:
                      description: What the container is sure to get.
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        anyOf:
                          - type: integer
                          - type: string
                  x-kubernetes-preserve-unknown-fields: true
                securityContext:
                  description: Security context of the container.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                volumeMounts:
                  description: More mounts of the container.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                podSecurityContext:
                  description: Security context of the pods.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                volumes:
                  description: More volumes of the pods.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                nodeSelector:
                  description: Labels that a node must have.
                  type: object
                  additionalProperties:
                    type: string
                tolerations:
                  description: Tolerations of the pods.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                affinity:
                  description: Affinity of the pods.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                topologySpreadConstraints:
                  description: How the pods are spread.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                aiGateway:
                  description: Settings for CoderAIGatewayKey objects, which Outboard does not
                    reconcile.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                mcpServers:
                  description: Settings for CoderMCPServer objects, which Outboard does not
                    reconcile.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                templateTests:
                  description: Settings for CoderTemplateTest objects, which Outboard does not
                    reconcile.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                workspacePools:
                  description: Settings for CoderWorkspacePool objects, which Outboard does not
                    reconcile.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              x-kubernetes-validations:
                - rule: (!has(self.expose) || !has(self.expose.ingress) ||
                    !has(self.expose.gateway)) || (oldSelf.hasValue() &&
                    !(!has(oldSelf.value().expose) ||
                    !has(oldSelf.value().expose.ingress) ||
                    !has(oldSelf.value().expose.gateway)))
                  message: "expose: set ingress or gateway, not both"
                  optionalOldSelf: true
                - rule: (!has(self.database) || has(self.database.connectionSecretRef.key)) ||
                    (oldSelf.hasValue() && !(!has(oldSelf.value().database) ||
                    has(oldSelf.value().database.connectionSecretRef.key)))
                  message: database.connectionSecretRef needs a key
                  optionalOldSelf: true
                - rule: (self.?expose.?ingress.?tls.?wildcardSecretName.orValue('') == '' ||
                    has(self.expose.ingress.wildcardHost)) ||
                    (oldSelf.hasValue() &&
                    !(oldSelf.value().?expose.?ingress.?tls.?wildcardSecretName.orValue('')
                    == '' || has(oldSelf.value().expose.ingress.wildcardHost)))
                  message: expose.ingress.tls.wildcardSecretName needs expose.ingress.wildcardHost
                  optionalOldSelf: true
                - rule: (!has(self.tls) || !has(self.tls.operatorAccess) ||
                    size(self.tls.?secretNames.orValue([])) > 0) ||
                    (oldSelf.hasValue() && !(!has(oldSelf.value().tls) ||
                    !has(oldSelf.value().tls.operatorAccess) ||
                    size(oldSelf.value().tls.?secretNames.orValue([])) > 0))
                  message: tls.operatorAccess needs tls.secretNames
                  optionalOldSelf: true
                - rule: (!has(self.tls) || !has(self.tls.operatorAccess) ||
                    has(self.tls.operatorAccess.caBundleRef) ||
                    has(self.tls.operatorAccess.serverName)) ||
                    (oldSelf.hasValue() && !(!has(oldSelf.value().tls) ||
                    !has(oldSelf.value().tls.operatorAccess) ||
                    has(oldSelf.value().tls.operatorAccess.caBundleRef) ||
                    has(oldSelf.value().tls.operatorAccess.serverName)))
                  message: tls.operatorAccess needs caBundleRef or serverName
                  optionalOldSelf: true
            status:
              type: object
              description: What the last pass found.
              properties:
                observedGeneration:
                  description: The generation that the last pass saw.
                  type: integer
                  format: int64
                readyReplicas:
                  description: Ready pods of the Deployment.
                  type: integer
                  format: int32
                phase:
                  description: Ready while at least one pod is, else Pending.
                  type: string
                conditions:
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  description: The state of each part of the work.
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether it holds.
                      reason:
                        type: string
                        description: Why, as a stable CamelCase word.
                      message:
                        type: string
                        description: Why, for people.
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When the status last changed.
                      observedGeneration:
                        description: The generation that it was worked out for.
                        type: integer
                        format: int64
                url:
                  description: Coder's URL inside the cluster.
                  type: string
                operatorAccessReady:
                  description: Whether the operator token can be used.
                  type: boolean
                operatorTokenSecretRef:
                  description: Where the operator token is kept.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      description: Name of a Secret in the same namespace.
                    key:
                      description: Entry in that Secret.
                      type: string
                operatorTokenDatabaseHash:
                  description: Kept for the Go operator, which writes it.
                  type: string
                licenseLastApplied:
                  description: When the licence was uploaded.
                  type: string
                  format: date-time
                licenseLastAppliedHash:
                  description: SHA-256 of that licence.
                  type: string
                licenseTier:
                  description: none, trial, enterprise, premium or unknown.
                  type: string
                entitlementsLastChecked:
                  description: When Coder was last asked for its entitlements.
                  type: string
                  format: date-time
                externalProvisionerDaemonsEntitlement:
                  description: entitled, grace_period, not_entitled or unknown.
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: coderprovisioners.coder.com
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: coder.com
  scope: Namespaced
  names:
    kind: CoderProvisioner
    listKind: CoderProvisionerList
    plural: coderprovisioners
    singular: coderprovisioner
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Replicas
          type: integer
          jsonPath: .status.readyReplicas
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A pool of external provisioner daemons for a Coder control plane,
            with their key.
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
              required:
                - controlPlaneRef
              description: A pool of external provisioner daemons.
              properties:
                controlPlaneRef:
                  type: object
                  description: The Coder that the daemons join.
                  properties:
                    name:
                      description: Name of a CoderControlPlane in the same namespace.
                      type: string
                organizationName:
                  description: The organization in Coder. The default is `default`.
                  type: string
                  maxLength: 128
                  x-kubernetes-validations:
                    - rule: "!self.matches('[/%]')"
                      message: must not contain "/" or "%"
                bootstrap:
                  description: A session token to use instead of the control plane's operator
                    token.
                  type: object
                  required:
                    - credentialsSecretRef
                  properties:
                    credentialsSecretRef:
                      type: object
                      required:
                        - name
                      description: Holds the session token, by default under `token`.
                      properties:
                        name:
                          type: string
                          description: Name of a Secret in the same namespace.
                        key:
                          description: Entry in that Secret.
                          type: string
                key:
                  description: The provisioner key that the daemons sign in with.
                  type: object
                  properties:
                    name:
                      description: Its name in Coder. The default is this object's name.
                      type: string
                      maxLength: 128
                      x-kubernetes-validations:
                        - rule: "!self.matches('[/%]')"
                          message: must not contain "/" or "%"
                        - rule: "!self.matches('^(?i:built-in|user-auth|psk)$')"
                          message: Coder reserves built-in, user-auth and psk
                    secretName:
                      description: The Secret that keeps it. The default is NAME-provisioner-key.
                      type: string
                      maxLength: 253
                    secretKey:
                      description: The entry in that Secret. The default is `key`.
                      type: string
                      maxLength: 253
                tags:
                  description: Tags of the key, which route jobs. Changing them issues a new key.
                  type: object
                  additionalProperties:
                    type: string
                image:
                  description: Container image. The default is the control plane's.
                  type: string
                replicas:
                  description: How many pods to run. The default is 1.
                  type: integer
                  minimum: 0
                  format: int32
                extraArgs:
                  description: Added after the container's own arguments.
                  type: array
                  items:
                    type: string
                extraEnv:
                  description: Added after the container's own environment.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        description: Name of the variable.
                      value:
                        description: Its value.
                        type: string
                      valueFrom:
                        description: Where its value comes from, as in a pod.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-preserve-unknown-fields: true
                imagePullSecrets:
                  description: Passed to the pods as they are.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                resources:
                  description: Requests and limits of the container.
                  type: object
                  properties:
                    limits:
                      description: The most that the container may use.
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        anyOf:
                          - type: integer
                          - type: string
                    requests:
                      description: What the container is sure to get.
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        anyOf:
                          - type: integer
                          - type: string
                  x-kubernetes-preserve-unknown-fields: true
                terminationGracePeriodSeconds:
                  description: Time to finish a running job. The default is 600.
                  type: integer
                  minimum: 0
                  format: int64
            status:
              type: object
              description: What the last pass found.
              properties:
                observedGeneration:
                  description: The generation that the last pass saw.
                  type: integer
                  format: int64
                readyReplicas:
                  description: Ready pods of the Deployment.
                  type: integer
                  format: int32
                phase:
                  description: Ready while at least one pod is, else Pending.
                  type: string
                conditions:
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  description: The state of each part of the work.
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether it holds.
                      reason:
                        type: string
                        description: Why, as a stable CamelCase word.
                      message:
                        type: string
                        description: Why, for people.
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When the status last changed.
                      observedGeneration:
                        description: The generation that it was worked out for.
                        type: integer
                        format: int64
                secretRef:
                  description: Where the key is kept.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      description: Name of a Secret in the same namespace.
                    key:
                      description: Entry in that Secret.
                      type: string
                organizationID:
                  description: ID of the key's organization.
                  type: string
                provisionerKeyID:
                  description: ID of the key in Coder.
                  type: string
                organizationName:
                  description: The organization that the key was issued in, as the spec spelt it.
                  type: string
                provisionerKeyName:
                  description: Name of the key in Coder.
                  type: string
                tagsHash:
                  description: Hash of the tags that the key was issued with.
                  type: string
                controlPlaneRefName:
                  description: The control plane that the key was issued by.
                  type: string
                controlPlaneURL:
                  description: That control plane's URL at the time.
                  type: string
                controlPlaneUID:
                  description: That control plane's UID. It is kept up to date if the Go operator
                    wrote it.
                  type: string
                pendingKeys:
                  description: Keys that the Go operator has not revoked yet.
                  type: array
                  items:
                    type: object
                    required:
                      - controlPlaneRefName
                      - coderURL
                      - organizationName
                      - keyName
                    properties:
                      controlPlaneRefName:
                        type: string
                        description: The control plane that issued it.
                      controlPlaneUID:
                        description: That control plane's UID.
                        type: string
                      coderURL:
                        type: string
                        description: Where Coder was called.
                      organizationName:
                        type: string
                        description: The key's organization.
                      organizationID:
                        description: ID of that organization.
                        type: string
                      keyName:
                        type: string
                        description: Name of the key in Coder.
                      keyID:
                        description: ID of the key, if Coder confirmed it.
                        type: string
                      unpublished:
                        description: Whether it may not have reached the Secret.
                        type: boolean
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: coderworkspaceproxies.coder.com
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: coder.com
  scope: Namespaced
  names:
    kind: CoderWorkspaceProxy
    listKind: CoderWorkspaceProxyList
    plural: coderworkspaceproxies
    singular: coderworkspaceproxy
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Replicas
          type: integer
          jsonPath: .status.readyReplicas
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A regional proxy for workspace traffic, and its registration in
            Coder.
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
              description: A regional proxy for workspace traffic.
              properties:
                image:
                  description: Container image. The default is ghcr.io/coder/coder:latest.
                  type: string
                replicas:
                  description: How many pods to run. The default is 1.
                  type: integer
                  minimum: 0
                  format: int32
                extraArgs:
                  description: Added after the container's own arguments.
                  type: array
                  items:
                    type: string
                extraEnv:
                  description: Added after the container's own environment.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        description: Name of the variable.
                      value:
                        description: Its value.
                        type: string
                      valueFrom:
                        description: Where its value comes from, as in a pod.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-preserve-unknown-fields: true
                imagePullSecrets:
                  description: Passed to the pods as they are.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                service:
                  description: The Service in front of the pods.
                  type: object
                  properties:
                    type:
                      description: Type of the Service. The default is ClusterIP.
                      type: string
                    port:
                      description: Its port. The default is 80.
                      type: integer
                      minimum: 0
                      maximum: 65535
                      format: int32
                    annotations:
                      description: Its annotations.
                      type: object
                      additionalProperties:
                        type: string
                primaryAccessURL:
                  description: Where the pods reach Coder. The default is bootstrap.coderURL.
                  type: string
                proxySessionTokenSecretRef:
                  description: The token of a proxy that you registered yourself, by default under
                    `token`.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      description: Name of a Secret in the same namespace.
                    key:
                      description: Entry in that Secret.
                      type: string
                bootstrap:
                  description: Has the proxy registered for you. It wins over
                    proxySessionTokenSecretRef.
                  type: object
                  required:
                    - coderURL
                    - credentialsSecretRef
                  properties:
                    coderURL:
                      type: string
                      description: Where Coder is called to register the proxy.
                    credentialsSecretRef:
                      type: object
                      required:
                        - name
                      description: An owner's session token, by default under `token`.
                      properties:
                        name:
                          type: string
                          description: Name of a Secret in the same namespace.
                        key:
                          description: Entry in that Secret.
                          type: string
                    proxyName:
                      description: The proxy's name in Coder. The default is this object's name.
                      type: string
                    displayName:
                      description: What users see it as.
                      type: string
                    icon:
                      description: URL or path of its icon.
                      type: string
                    generatedTokenSecretName:
                      description: The Secret that keeps the proxy's token. The default is
                        NAME-proxy-token.
                      type: string
                derpOnly:
                  description: Relay connections only, and serve no workspace apps.
                  type: boolean
              x-kubernetes-validations:
                - rule: (has(self.bootstrap) || (has(self.primaryAccessURL) &&
                    has(self.proxySessionTokenSecretRef))) ||
                    (oldSelf.hasValue() && !(has(oldSelf.value().bootstrap) ||
                    (has(oldSelf.value().primaryAccessURL) &&
                    has(oldSelf.value().proxySessionTokenSecretRef))))
                  message: set bootstrap, or both primaryAccessURL and proxySessionTokenSecretRef
                  optionalOldSelf: true
            status:
              type: object
              description: What the last pass found.
              properties:
                observedGeneration:
                  description: The generation that the last pass saw.
                  type: integer
                  format: int64
                readyReplicas:
                  description: Ready pods of the Deployment.
                  type: integer
                  format: int32
                phase:
                  description: Ready while at least one pod is, else Pending.
                  type: string
                conditions:
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  description: The state of each part of the work.
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether it holds.
                      reason:
                        type: string
                        description: Why, as a stable CamelCase word.
                      message:
                        type: string
                        description: Why, for people.
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When the status last changed.
                      observedGeneration:
                        description: The generation that it was worked out for.
                        type: integer
                        format: int64
                registered:
                  description: Whether Outboard has registered the proxy in Coder.
                  type: boolean
                proxyTokenSecretRef:
                  description: Where the proxy's token is kept.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      description: Name of a Secret in the same namespace.
                    key:
                      description: Entry in that Secret.
                      type: string
