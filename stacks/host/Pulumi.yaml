name: horizon-host
description: Horizon AIOS brains on one Linux host
runtime: nodejs
main: index.ts
