apiVersion: v2
name: tidegate
description: One operator for LeaderWorkerSet, CloneSet and UnitedDeployment that rolls without losing capacity
type: application
version: 0.1.0
appVersion: 0.1.0
# Webhook match conditions and the preStop sleep.
kubeVersion: ">=1.30.0-0"
