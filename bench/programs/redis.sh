#!/bin/bash
# Usage: redis.sh FOLDER REQUESTS
# Starts a private Redis, sends it that many SETs and as many GETs, and prints the nanoseconds per request.
set -euo pipefail

socket=$1/redis.sock
redis-server --port 0 --unixsocket "$socket" --save '' --dir "$1" >/dev/null &
trap 'kill $! && wait' EXIT
until [[ -S $socket ]]; do
	kill -0 $!
	sleep 0.01
done
redis-benchmark -s "$socket" -n "$2" -c 1 -t set,get --csv |
	awk -F '"' 'NR > 1 { sum += 1e9 / $4 } END { print sum / (NR - 1) }'
