{{- $rules := .Files.Get "generated/rules.yaml" | fromYaml }}
{{- $name := include "outboard.name" . }}
{{- $operators := include "outboard.operators" . | splitList "," }}
{{- $pod := dict "kind" "ServiceAccount" "name" .Values.serviceAccount.name "namespace" .Release.Namespace }}
{{- $watches := list }}
{{- $accounts := list }}
{{- $roles := dict }}

{{- range $operators }}
{{- $operator := . }}
{{- $own := get $rules.operators . | default (dict "functions" list "forwarder" list) }}
{{- $watches = concat $watches $own.forwarder }}
{{- $subjects := list (dict "apiGroup" "rbac.authorization.k8s.io" "kind" "Group" "name" (printf "outboard:%s" .)) }}
{{- if ne $.Values.functions.serviceAccounts "none" }}
{{- $account := printf "%s-%s" $name (ternary . "functions" (eq $.Values.functions.serviceAccounts "each")) }}
{{- $accounts = append $accounts $account }}
{{- $subjects = append $subjects (dict "kind" "ServiceAccount" "name" $account "namespace" $.Release.Namespace) }}
{{- end }}
{{- if eq $.Values.mode "run" }}
{{- $subjects = append $subjects $pod }}
{{- end }}
{{- $granted := $own.functions }}
{{- range $.Values.custom }}
{{- if eq .name $operator }}
{{- $watches = concat $watches .forwarder }}
{{- $granted = concat $granted .functions }}
{{- end }}
{{- end }}
{{- range $feature, $more := $own.features }}
{{- if include "outboard.features" $ | splitList "," | has $feature }}
{{- $watches = concat $watches (get $own.forwarderFeatures $feature) }}
{{- $granted = concat $granted $more }}
{{- end }}
{{- end }}
{{- $_ := set $roles . (dict "rules" $granted "subjects" $subjects) }}
{{- end }}
{{- $_ := set $roles "forwarder" (dict "rules" (uniq $watches) "subjects" (list $pod)) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "outboard.metadata" (list . .Values.serviceAccount.name) | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "outboard.metadata" (list . (printf "%s-election" $name)) | nindent 2 }}
rules:
  {{- toYaml $rules.election | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "outboard.metadata" (list . (printf "%s-election" $name)) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-election
subjects:
  {{- toYaml (list $pod) | nindent 2 }}
{{- range $part, $role := $roles }}
{{- $roleName := printf "%s:%s" (include "outboard.globalName" $) $part | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $roleName }}
  labels:
    {{- include "outboard.labels" $ | nindent 4 }}
rules:
  {{- toYaml $role.rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $roleName }}
  labels:
    {{- include "outboard.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $roleName }}
subjects:
  {{- toYaml $role.subjects | nindent 2 }}
{{- end }}
{{- range uniq $accounts }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "outboard.metadata" (list $ .) | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  {{- include "outboard.metadata" (list $ .) | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: {{ . }}
{{- end }}
