apiVersion: v2
name: kubestow
description: Places replicas on different nodes that really have room for their data.
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.34.0-0"
keywords: [scheduler, storage]
