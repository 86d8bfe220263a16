name: horizon-aws
description: Horizon AIOS brains on one EC2 instance
runtime: nodejs
main: index.ts
