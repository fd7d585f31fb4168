{{- if .Values.crds.install }}
{{- range printf "%s,%s" (include "outboard.operators" .) (include "outboard.features" .) | splitList "," | compact }}
---
{{ $.Files.Get (printf "generated/crds-%s.yaml" .) }}
{{- end }}
{{- range .Values.custom }}
---
{{ .crds }}
{{- end }}
{{- end }}
