name: horizon-azure
description: Horizon AIOS brains on one Azure VM
runtime: nodejs
main: index.ts
