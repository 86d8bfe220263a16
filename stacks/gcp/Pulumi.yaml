name: horizon-gcp
description: Horizon AIOS brains on one Compute Engine VM
runtime: nodejs
main: index.ts
