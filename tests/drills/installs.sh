#!/usr/bin/env bash
# `make installs`: install the committed tree as a wheel, from a git URL, with the lowest versions that it allows, and as
# the client alone, and run each.
set -euo pipefail
repository=$(git rev-parse --show-toplevel)
folder=$(mktemp -d)
trap 'chmod -R u+w "$folder"; rm -rf "$folder"' EXIT
cd "$folder"
git clone --quiet "$repository" clone
for name in wheel git lowest client; do python3 -m venv "$name"; done

wheel/bin/pip wheel --quiet --no-deps --wheel-dir dist ./clone
wheel/bin/pip install --quiet dist/*.whl
git/bin/pip install --quiet "git+file://$repository"
lowest=$(python3 -c 'import tomllib; print(*tomllib.load(open("clone/pyproject.toml", "rb"))["project"]["dependencies"])')
read -ra pinned <<<"${lowest//>=/==}"
lowest/bin/pip install --quiet dist/*.whl "${pinned[@]}"
client/bin/pip install --quiet ./clone/client
python3 clone/client/examples/demand_table.py .
rm -rf clone

# Nothing may need to write beside the package. root can write anywhere, so a file stands in each cache folder's way too.
find git/lib/python*/site-packages/horizonless -name __pycache__ -prune -exec rm -r {} +
find git/lib/python*/site-packages/horizonless -type d -exec touch {}/__pycache__ \;
chmod -R a-w git/lib
export XDG_CACHE_HOME="$folder/cache"

for name in wheel git lowest; do
    test -f "$name"/lib/python*/site-packages/horizonless/py.typed
    test "$name" = lowest || "$name/bin/horizonless" openapi | cmp - "$repository/openapi.yaml"
    "$name/bin/horizonless" combine cv.csv --future next_week.csv --interval 80 --champion Momentum --out out.parquet |
        grep Against
    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    timeout 300 "$name/bin/horizonless" serve --bind "127.0.0.1:$port" &
    client/bin/python -c "
from horizonless_client import Client
client = Client('http://127.0.0.1:$port', retries=11)
print('$name:', client.weights([2, 7], round=10).probabilities)
print(client.combine({'y': [10, 12, None], 'a': [11, 14, 13], 'b': [9, 11, 12]}).frame['combined'])"
    kill $!
    wait
done

test -f client/lib/python*/site-packages/horizonless_client/py.typed
test ! -e client/lib/python*/site-packages/horizonless
test ! -e client/lib/python*/site-packages/numpy
echo "client: installed alone"
