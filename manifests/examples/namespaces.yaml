# The label opts a namespace in. The profile "default" needs no Profile object.
apiVersion: v1
kind: Namespace
metadata:
  name: with-kubestow
  labels:
    kubestow.io/profile: default
---
# KubeStow leaves this one alone, so the stock scheduler places its pods.
apiVersion: v1
kind: Namespace
metadata:
  name: without-kubestow
