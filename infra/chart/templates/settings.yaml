{{- if eq .Values.mode "run" }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "outboard.metadata" (list . (printf "%s-settings" (include "outboard.name" .))) | nindent 2 }}
data:
  outboard.yaml: |
    {{- include "outboard.settings" . | nindent 4 }}
{{- end }}
{{- if .Values.custom }}
{{- if eq .Values.mode "run" }}
{{- fail "custom: the image has none of your operators' code, so they need mode forwarder" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "outboard.metadata" (list . (printf "%s-watches" (include "outboard.name" .))) | nindent 2 }}
data:
  watches.json: {{ include "outboard.watches" . | quote }}
{{- end }}
