#!/usr/bin/env bash
# A throwaway PostgreSQL cluster on loopback, for tests and benchmarks.
#
#   cluster.sh new             makes and starts one, and prints its folder and its URL
#   cluster.sh ctl FOLDER ...  runs pg_ctl on it
#   cluster.sh remove FOLDER
set -euo pipefail
programs=$(pg_config --bindir)
cd /

# PostgreSQL refuses to run as root.
as_owner() {
  if ((EUID == 0)); then runuser -u nobody -- "$@"; else "$@"; fi
}

ctl() {
  as_owner "$programs/pg_ctl" --pgdata "$1/data" --log "$1/log" --silent "${@:2}"
}

new() {
  local folder port password=password-$RANDOM$RANDOM$RANDOM
  # Not /tmp, which may be in memory.
  folder=$(as_owner mktemp -d /var/tmp/scened-postgres.XXXXXX)
  as_owner tee "$folder/password" <<<"$password" >/dev/null
  as_owner "$programs/initdb" --pgdata "$folder/data" --username scened --auth password \
    --pwfile "$folder/password" --no-locale --encoding UTF8 --no-sync >/dev/null
  # Below the ports that the kernel hands out, so that none takes it during a restart.
  for port in $(shuf -i 15000-30000 -n 5); do
    as_owner tee -a "$folder/data/postgresql.conf" >/dev/null <<END
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
max_connections = 300
port = $port
END
    if ctl "$folder" start; then
      echo "$folder postgres://scened:$password@127.0.0.1:$port/postgres"
      return
    fi
  done
  cat "$folder/log" >&2
  exit 1
}

remove() {
  if [[ -e $1/data/postmaster.pid ]]; then ctl "$1" stop --mode immediate; fi
  rm -r "$1"
}

"$@"
