{{- $run := eq .Values.mode "run" }}
{{- $name := include "outboard.name" . }}
{{- if and .Values.aws.roleArn .Values.aws.keysSecret }}
{{- fail "set aws.roleArn or aws.keysSecret, not both" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "outboard.metadata" (list . $name) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "outboard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "outboard.labels" . | nindent 8 }}
      annotations:
        {{- $annotations := dict "prometheus.io/scrape" "true" "prometheus.io/port" "8081" }}
        {{- if $run }}
        {{- $_ := set $annotations "checksum/settings" (include "outboard.settings" . | sha256sum) }}
        {{- end }}
        {{- if .Values.custom }}
        {{- $_ := set $annotations "checksum/watches" (include "outboard.watches" . | sha256sum) }}
        {{- end }}
        {{- mergeOverwrite $annotations .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ .Values.serviceAccount.name | quote }}
      # The time that the longest pass may take to end.
      terminationGracePeriodSeconds: {{ ternary 130 30 $run }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: outboard
          image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- if $run }}
            - run
            - --config=/etc/outboard/outboard.yaml
            {{- if .Values.run.takeOver }}
            - --take-over
            {{- end }}
            {{- else }}
            - forward
            - {{ required "set bus to the event bus, outboard-STAGE" .Values.bus | printf "--bus=%s" | quote }}
            - --operators={{ include "outboard.operators" . }}
            {{- if .Values.custom }}
            - --watches=/etc/outboard/watches.json
            {{- end }}
            {{- with include "outboard.features" . }}
            - --enable={{ . }}
            {{- end }}
            {{- $_ := required "set region to the AWS region of the bus" .Values.region }}
            {{- end }}
            - --cluster={{ include "outboard.cluster" . }}
            - --health-address=:8081
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            # The node's own role is never what is meant.
            - name: AWS_EC2_METADATA_DISABLED
              value: 'true'
            {{- if $run }}
            - name: XDG_STATE_HOME
              value: /var/lib/outboard
            {{- end }}
            {{- with .Values.region }}
            - name: AWS_REGION
              value: {{ quote . }}
            {{- end }}
            {{- with .Values.aws.roleArn }}
            - name: AWS_ROLE_ARN
              value: {{ quote . }}
            - name: AWS_WEB_IDENTITY_TOKEN_FILE
              value: /var/run/secrets/aws/token
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with list .Values.aws.keysSecret (ternary .Values.run.envSecret "" $run) | compact }}
          envFrom:
            {{- range . }}
            - secretRef:
                name: {{ quote . }}
            {{- end }}
          {{- end }}
          ports:
            - name: health
              containerPort: 8081
          startupProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 2
            failureThreshold: 45
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            timeoutSeconds: 5
          resources:
            {{- with .Values.resources }}
            {{- toYaml . | nindent 12 }}
            {{- else }}
            requests: { cpu: {{ ternary "100m" "20m" $run }}, memory: {{ ternary "256Mi" "96Mi" $run }} }
            limits: { memory: {{ ternary "1Gi" "256Mi" $run }} }
            {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- if or $run .Values.aws.roleArn .Values.custom }}
          volumeMounts:
            {{- if .Values.custom }}
            - { name: watches, mountPath: /etc/outboard, readOnly: true }
            {{- end }}
            {{- if $run }}
            - { name: settings, mountPath: /etc/outboard, readOnly: true }
            - { name: state, mountPath: /var/lib/outboard }
            {{- end }}
            {{- if .Values.aws.roleArn }}
            - { name: aws-token, mountPath: /var/run/secrets/aws, readOnly: true }
            {{- end }}
      volumes:
        {{- if .Values.custom }}
        - name: watches
          configMap:
            name: {{ $name }}-watches
        {{- end }}
        {{- if $run }}
        - name: settings
          configMap:
            name: {{ $name }}-settings
        - name: state
          emptyDir: {}
        {{- end }}
        {{- if .Values.aws.roleArn }}
        - name: aws-token
          projected:
            sources:
              - serviceAccountToken: { path: token, audience: sts.amazonaws.com, expirationSeconds: 3600 }
        {{- end }}
      {{- end }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - { key: karpenter.sh/nodepool, operator: DoesNotExist }
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "outboard.selector" . | nindent 20 }}
        {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
