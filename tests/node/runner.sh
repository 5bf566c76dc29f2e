#!/bin/busybox sh
# shellcheck shell=sh
# Stands in for GitHub's runner: presents its JIT config to the simulator, which holds the request
# open until the runner's job has ended or its registration is removed.
set -eu

config=$ACTIONS_RUNNER_INPUT_JITCONFIG
url=$(echo "$config" | /bin/busybox base64 -d | /bin/busybox sed 's/.*"url":"\([^"]*\)".*/\1/')

# The first process of a container ignores any signal that it does not trap.
trap 'exit 143' TERM
/bin/busybox wget -q -O - --post-data "$config" "$url" &
wait $!
