# Generated from the declarations by `npm run chart`. Do not edit.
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
