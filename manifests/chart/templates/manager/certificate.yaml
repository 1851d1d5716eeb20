{{- $manager := list $ "manager" }}
{{- if not .Values.certManager.enabled -}}
# The manager fills this in. It has no data here, so that an upgrade leaves the data alone.
apiVersion: v1
kind: Secret
metadata:
  name: stow-manager-tls
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
{{- else -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "kubestow.metadata" $manager | nindent 2 }}
spec:
  secretName: stow-manager-tls
  dnsNames: [stow-manager.{{ .Release.Namespace }}.svc]
  issuerRef: {{ .Values.certManager.issuerRef | default (dict "name" "stow-manager") | toJson }}
{{- if not .Values.certManager.issuerRef }}
---
# A CA of its own, so that renewing the certificate does not change the caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "kubestow.metadata" $manager | nindent 2 }}
spec:
  ca: {secretName: stow-manager-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stow-manager-ca
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  isCA: true
  commonName: kubestow-ca
  secretName: stow-manager-ca
  duration: 87600h
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: stow-manager-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: stow-manager-root
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
