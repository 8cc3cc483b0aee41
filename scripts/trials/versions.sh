#!/bin/sh
# Runs the quick tests on another Python, or with the lowest versions that pyproject.toml allows. It needs uv.
#
#   scripts/trials/versions.sh newest PYTHON VENV [pytest's arguments]
#   scripts/trials/versions.sh lowest PYTHON VENV [pytest's arguments]
#
# VENV is the folder for the environment. It is made if it is missing, and then serves this checkout.
set -eu
case "$#:${1:-}" in
    [012]:*) mode= ;;
    *:newest | *:lowest) mode=$1 ;;
    *) mode= ;;
esac
if [ -z "$mode" ]; then
    echo "usage: $0 newest|lowest PYTHON VENV [pytest's arguments]" >&2
    exit 2
fi
[ -x "$3/bin/python" ] || uv venv --quiet --seed --python "$2" "$3"
venv=$(cd "$3" && pwd)
shift 3
cd "$(dirname "$0")/../.."
unset PYTHONDONTWRITEBYTECODE # or every process would compile every library again

if [ "$mode" = lowest ]; then
    # The test tools have no lower bounds, so they are left out here and come at their newest.
    rm -f "$venv/lowest.txt"
    uv pip compile --quiet --python "$venv/bin/python" --resolution lowest-direct --only-binary :all: \
        --extra mip --extra opf --extra cluster --output-file "$venv/lowest.txt" pyproject.toml
    uv pip install --quiet --python "$venv/bin/python" --constraint "$venv/lowest.txt" --editable '.[dev]'
else
    uv pip install --quiet --python "$venv/bin/python" --upgrade --editable '.[dev]'
fi
exec "$venv/bin/python" -m pytest "$@"
