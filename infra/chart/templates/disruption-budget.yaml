apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "outboard.metadata" (list . (include "outboard.name" .)) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "outboard.selector" . | nindent 6 }}
