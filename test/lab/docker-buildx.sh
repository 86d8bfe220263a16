#!/usr/bin/env bash
# conda-forge builds buildx without its version, and Compose refuses that. This reports the package's own.
tools=$HORIZON_LAB/containers
[[ $1 == docker-cli-plugin-metadata ]] || exec "$tools/bin/docker-buildx" "$@"
version=$(basename "$tools"/conda-meta/docker-buildx-*.json | cut -d- -f3)
"$tools/bin/docker-buildx" "$@" | sed "s/v0.0.0+unknown/v$version/"
