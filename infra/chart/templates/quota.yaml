{{- if and (hasPrefix "system-" (.Values.priorityClassName | default "")) (ne .Release.Namespace "kube-system") }}
# GKE admits a system priority outside kube-system only in a namespace that has a quota for it.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "outboard.metadata" (list . (printf "%s-critical-pods" (include "outboard.name" .))) | nindent 2 }}
spec:
  hard:
    pods: '100'
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [{{ .Values.priorityClassName | quote }}]
{{- end }}
