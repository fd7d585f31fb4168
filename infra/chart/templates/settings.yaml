{{- if eq .Values.mode "run" }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "outboard.metadata" (list . (printf "%s-settings" (include "outboard.name" .))) | nindent 2 }}
data:
  outboard.yaml: |
    {{- include "outboard.settings" . | nindent 4 }}
{{- end }}
