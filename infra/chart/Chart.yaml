apiVersion: v2
name: outboard
description: The part of Outboard that runs in a cluster, and the permissions of the functions that run outside it
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.27.0-0'
