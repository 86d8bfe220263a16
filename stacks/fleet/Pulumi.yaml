name: horizon-fleet
description: Horizon AIOS brains on a fleet of Linux hosts
runtime: nodejs
main: index.ts
