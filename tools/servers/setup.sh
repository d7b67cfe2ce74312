#!/bin/sh
# Consul and RabbitMQ, in a prefix that tools/setup.sh neither installs nor removes. It does nothing twice.
set -eu
cd "$(dirname "$0")/../.."
sh tools/setup.sh

prefix=$PWD/.tools/consul-rabbitmq
set -- consul=1.7.3 rabbitmq-server=4.2.5
[ "$(cat "$prefix.installed" 2>/dev/null)" != "$*" ] || exit 0
if ! command -v micromamba >/dev/null 2>&1; then
  echo "micromamba is not installed, so consul, epmd and rabbitmq-server are taken from PATH."
  exit 0
fi
echo "Installing $* into .tools/consul-rabbitmq"
rm -rf "$prefix"
# Erlang records the prefix, so no link may be part of it.
micromamba create --quiet --yes --prefix "$(cd .tools && pwd -P)/consul-rabbitmq" --override-channels --channel conda-forge "$@"
echo "$*" >"$prefix.installed"
