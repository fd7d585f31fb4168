{{- define "outboard.name" -}}
{{ ternary .Release.Name (printf "%s-outboard" .Release.Name) (contains "outboard" .Release.Name) }}
{{- end }}

{{/* Cluster-wide names carry the namespace, so that the releases of two stages never meet. */}}
{{- define "outboard.globalName" -}}
{{ .Release.Namespace }}:{{ include "outboard.name" . }}
{{- end }}

{{- define "outboard.selector" -}}
app.kubernetes.io/name: outboard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "outboard.labels" -}}
{{ include "outboard.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the root context and a name. */}}
{{- define "outboard.metadata" -}}
name: {{ index . 1 | quote }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "outboard.labels" (first .) | nindent 2 }}
{{- end }}

{{/* The chosen operators, separated by commas. */}}
{{- define "outboard.operators" -}}
{{- $known := (.Files.Get "generated/rules.yaml" | fromYaml).operators | keys | sortAlpha }}
{{- range .Values.custom }}
{{- $known = append $known .name | uniq }}
{{- end }}
{{- range .Values.operators }}
{{- if not (has . $known) }}
{{- fail (printf "operators: there is no %q; choose from %s" . (join ", " $known)) }}
{{- end }}
{{- end }}
{{- .Values.operators | default $known | join "," }}
{{- end }}

{{/* The settings of those operators that are enabled, separated by commas. */}}
{{- define "outboard.features" -}}
{{- $operators := (.Files.Get "generated/rules.yaml" | fromYaml).operators }}
{{- $on := list }}
{{- range include "outboard.operators" . | splitList "," }}
{{- range $feature, $rules := (get $operators . | default dict).features }}
{{- $path := splitList "." $feature }}
{{- if or (has $feature $.Values.enable) (eq (dig (first $path) (last $path) false $.Values.run.settings | toString) "true") }}
{{- $on = append $on $feature }}
{{- end }}
{{- end }}
{{- end }}
{{- join "," $on }}
{{- end }}

{{- define "outboard.cluster" -}}
{{ required "set cluster to this cluster's name in outboard.yaml" .Values.cluster }}
{{- end }}

{{/* The outboard.yaml of mode run. Operators without permissions here are off. */}}
{{- define "outboard.settings" -}}
{{- $modes := dict }}
{{- $given := .Values.run.settings.operators }}
{{- range include "outboard.operators" . | splitList "," }}
{{- $_ := set $modes . (ternary (get ($given | default dict) . | default "off") "active" (kindIs "map" $given)) }}
{{- end }}
{{- $section := set (deepCopy .Values.run.settings) "operators" $modes }}
{{- dict "version" 1 "clusters" (dict (include "outboard.cluster" .) $section) | toYaml }}
{{- end }}

{{/* What the forwarder reads about your own operators. */}}
{{- define "outboard.watches" -}}
{{- $functions := list }}
{{- range .Values.custom }}
{{- $functions = concat $functions .watches }}
{{- end }}
{{- dict "version" 1 "functions" $functions | toJson }}
{{- end }}
