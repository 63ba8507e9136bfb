# What .ci/run needs from a Debian machine.

install_packages() {
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    if ((${#missing[@]})); then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
    fi
}

# Starts a throwaway cluster on a free loopback port, exports TEST_DATABASE_URL, and removes the
# cluster when the shell exits.
start_postgres() {
    local port password
    postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
    postgres_dir=$(mktemp -d /tmp/countersign-postgres.XXXXXX)
    trap stop_postgres EXIT
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    password=$(python3 -c 'import secrets; print(secrets.token_hex())')
    echo "$password" >"$postgres_dir/password"
    ((EUID)) || chown -R postgres "$postgres_dir"

    run_postgres initdb --pgdata=data --username=countersign --pwfile=password \
        --auth=scram-sha-256 --encoding=UTF8 --locale=C.UTF-8 --no-sync >/dev/null
    run_postgres pg_ctl start --pgdata=data --log=log --silent --options="-p $port -h 127.0.0.1 \
        -c unix_socket_directories= -c fsync=off -c max_connections=300" ||
        { cat "$postgres_dir/log" >&2; return 1; }
    export TEST_DATABASE_URL="postgres://countersign:$password@127.0.0.1:$port/postgres"
}

stop_postgres() {
    run_postgres pg_ctl stop --pgdata=data --mode=immediate --silent || true
    rm -rf "$postgres_dir"
}

# PostgreSQL refuses to run as root.
run_postgres() (
    cd "$postgres_dir"
    if ((EUID)); then
        "$postgres_bin/$1" "${@:2}"
    else
        runuser -u postgres -- "$postgres_bin/$1" "${@:2}"
    fi
)
