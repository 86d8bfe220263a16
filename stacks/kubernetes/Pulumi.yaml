name: horizon-kubernetes
description: Horizon AIOS brains as Kubernetes pods
runtime: nodejs
main: index.ts
