#!/bin/sh
# Unpack the real servers that the tests run against into .components/.
# It needs no root, installs nothing on the system and starts nothing.
set -eu
packages="redis-server prometheus prometheus-alertmanager prometheus-node-exporter victoria-metrics"
root="$PWD/.components"

if ! command -v apt-get >/dev/null; then
    echo "No apt-get here. Tests use these from PATH and skip those that are missing: $packages" >&2
    exit 0
fi

mkdir -p "$root/apt/lists/partial" "$root/apt/archives/partial"
apt="apt-get -qq -o Debug::NoLocking=1 -o APT::Sandbox::User=$(id -un) -o Dir::State::Lists=$root/apt/lists"
apt="$apt -o Dir::Cache=$root/apt"
$apt update
# shellcheck disable=SC2086
$apt install --download-only --reinstall --no-install-recommends --yes $packages redis-tools
for archive in "$root"/apt/archives/*.deb; do dpkg --extract "$archive" "$root"; done
rm -r "$root/apt"

# Debian 12 has no Valkey. Its conda package also ships redis-server, so only the one program is linked.
if command -v micromamba >/dev/null && [ ! -e "$root/usr/bin/valkey-server" ]; then
    micromamba create --yes --quiet --prefix "$root/valkey" --channel conda-forge valkey-server
    ln -s ../../valkey/bin/valkey-server "$root/usr/bin/valkey-server"
fi
