name: horizon-docker
description: Horizon AIOS brains on one Docker daemon
runtime: nodejs
main: index.ts
