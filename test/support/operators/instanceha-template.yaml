# The pod template of an InstanceHa named "ha" with every option set, as version 0.1 sends it, and the Go operator
# did before it was hardened. `hardenedTemplate` has what was changed since.
metadata:
  labels: { service: ha }
  annotations:
    k8s.v1.cni.cncf.io/networks: '[]'
spec:
  serviceAccountName: instanceha-ha
  securityContext: { fsGroup: 42401 }
  terminationGracePeriodSeconds: 45
  nodeSelector: { kubernetes.io/os: linux }
  containers:
    - name: instanceha
      image: example.com/agent:1
      imagePullPolicy: IfNotPresent
      command: [/usr/bin/python3, -u, /var/lib/instanceha/instanceha.py]
      env:
        - { name: AC_ENABLED, value: 'True' }
        - { name: CONFIG_HASH, value: n5fh65h6h585h59cq }
        - { name: HEARTBEAT_HMAC_KEY_PATH, value: /secrets/heartbeat-hmac/hmac-key }
        - { name: HEARTBEAT_HMAC_KEY_PREVIOUS_PATH, value: /secrets/heartbeat-hmac/hmac-key-previous }
        - { name: HEARTBEAT_PORT, value: '7411' }
        - { name: INSTANCEHA_CR_NAME, value: ha }
        - { name: INSTANCEHA_DISABLED, value: 'False' }
        - { name: METRICS_TLS_CERT, value: /etc/pki/tls/certs/metrics.crt }
        - { name: METRICS_TLS_CIPHERS, value: 'HIGH:!aNULL:!MD5:!RC4:!3DES:!kRSA' }
        - { name: METRICS_TLS_KEY, value: /etc/pki/tls/private/metrics.key }
        - { name: METRICS_TLS_MIN_VERSION, value: '1.2' }
        - { name: OS_CLOUD, value: default }
        - { name: POD_NAME, valueFrom: { fieldRef: { apiVersion: v1, fieldPath: metadata.name } } }
        - { name: POD_NAMESPACE, valueFrom: { fieldRef: { apiVersion: v1, fieldPath: metadata.namespace } } }
      ports:
        - { name: metrics, containerPort: 8080, protocol: TCP }
        - { name: kdump, containerPort: 7410, protocol: UDP }
        - { name: heartbeat, containerPort: 7411, protocol: UDP }
      livenessProbe:
        httpGet: { path: /, port: 8080, scheme: HTTPS }
        initialDelaySeconds: 10
        periodSeconds: 30
        timeoutSeconds: 30
      readinessProbe:
        httpGet: { path: /healthz, port: 8080, scheme: HTTPS }
        initialDelaySeconds: 5
        periodSeconds: 10
        timeoutSeconds: 10
      securityContext:
        runAsUser: 42401
        runAsGroup: 42401
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
      volumeMounts:
        - name: openstack-config
          mountPath: /home/cloud-admin/.config/openstack/clouds.yaml
          subPath: clouds.yaml
          readOnly: true
        - name: openstack-config-secret
          mountPath: /home/cloud-admin/.config/openstack/secure.yaml
          subPath: secure.yaml
          readOnly: true
        - { name: fencing-secret, mountPath: /secrets/fencing.yaml, subPath: fencing.yaml, readOnly: true }
        - name: instanceha-script
          mountPath: /var/lib/instanceha/instanceha.py
          subPath: instanceha.py
          readOnly: true
        - name: instanceha-config
          mountPath: /var/lib/instanceha/config.yaml
          subPath: config.yaml
          readOnly: true
        - { name: tmp, mountPath: /tmp }
        - { name: ac-credentials, mountPath: /secrets/ac-credentials, readOnly: true }
        - { name: heartbeat-hmac, mountPath: /secrets/heartbeat-hmac, readOnly: true }
        - name: combined-ca-bundle
          mountPath: /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
          subPath: tls-ca-bundle.pem
          readOnly: true
        - name: metrics-certs-tls-certs
          mountPath: /etc/pki/tls/certs/metrics.crt
          subPath: tls.crt
          readOnly: true
        - name: metrics-certs-tls-certs
          mountPath: /etc/pki/tls/private/metrics.key
          subPath: tls.key
          readOnly: true
  volumes:
    - { name: openstack-config, configMap: { name: openstack-config } }
    - { name: openstack-config-secret, secret: { secretName: openstack-config-secret, defaultMode: 288 } }
    - { name: fencing-secret, secret: { secretName: fencing-secret, defaultMode: 288 } }
    - { name: instanceha-script, configMap: { name: ha-sh, defaultMode: 420 } }
    - { name: instanceha-config, configMap: { name: instanceha-config } }
    - { name: tmp, emptyDir: {} }
    - { name: ac-credentials, secret: { secretName: credential, defaultMode: 288 } }
    - { name: heartbeat-hmac, secret: { secretName: ha-heartbeat-hmac, defaultMode: 288 } }
    - { name: combined-ca-bundle, secret: { secretName: ca, defaultMode: 292 } }
    - { name: metrics-certs-tls-certs, secret: { secretName: cert-instanceha-metrics, defaultMode: 256 } }
