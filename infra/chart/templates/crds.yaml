{{- if .Values.crds.install }}
{{- range include "outboard.operators" . | splitList "," }}
---
{{ $.Files.Get (printf "generated/crds-%s.yaml" .) }}
{{- end }}
{{- end }}
