#!/bin/sh
# Apache Superset, in a prefix that tools/setup.sh neither installs nor removes. It does nothing twice.
set -eu
cd "$(dirname "$0")/../.."

# Superset 4.1 does not start with later releases of the last three.
set -- superset=4.1.2 python=3.11 'flask-limiter<3.13' 'marshmallow<4' 'setuptools<81'
[ "$(cat .tools/superset.installed 2>/dev/null)" != "$*" ] || exit 0
if ! command -v micromamba >/dev/null 2>&1; then
  echo "micromamba is not installed, so superset and gunicorn are taken from PATH."
  exit 0
fi
echo "Installing $* into .tools/superset"
mkdir -p .tools
rm -rf .tools/superset
# Python's scripts record the prefix, so no link may be part of it.
micromamba create --quiet --yes --prefix "$(cd .tools && pwd -P)/superset" --override-channels --channel conda-forge "$@"
echo "$*" >.tools/superset.installed
