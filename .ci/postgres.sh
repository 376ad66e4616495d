# Sourced: starts a PostgreSQL of its own on loopback for the tests, and stops it when the shell ends.
if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
    install=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    [ "$(id -u)" = 0 ] || install=(sudo "${install[@]}")
    "${install[@]}" update
    "${install[@]}" install -y --no-install-recommends postgresql >/dev/null
fi
postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
postgres_data=$(mktemp -d)
postgres_port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')

# PostgreSQL does not run as root.
postgres_user=()
if [ "$(id -u)" = 0 ]; then
    chown postgres "$postgres_data"
    postgres_user=(setpriv --reuid postgres --regid postgres --clear-groups)
fi
postgres_run() { (cd / && "${postgres_user[@]}" "$postgres_bin/$1" -D "$postgres_data" "${@:2}" >/dev/null); }

postgres_run initdb --auth trust --username tester --no-sync --locale C --encoding UTF8
trap 'postgres_run pg_ctl stop -m fast; rm -rf "$postgres_data"' EXIT
postgres_run pg_ctl start --wait -l "$postgres_data/log" -o "-h 127.0.0.1 -p $postgres_port -k '' -c fsync=off"
export TEST_POSTGRES_URL="postgresql://tester@127.0.0.1:$postgres_port/postgres"
