#!/usr/bin/env bash
# Build a stand-in for the slim Python image with no registry: Debian from this machine's apt
# mirror, and wheels of the libraries that PYTHON's netemu runs on, to install offline. It needs root.
# Usage: base-image.sh TAG PYTHON
set -euo pipefail
tag=$1 python=$2

suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $suite" 'Component: main' | sed -n 1p)
work=$(mktemp -d)
mount -t tmpfs tmpfs "$work" # dpkg syncs every file, which on a disk takes minutes
trap 'umount --lazy "$work" && rmdir "$work"' EXIT
root=$work/root

pins=$("$python" -c 'from netemu.engines.docker import image; print(*image.pinned_requirements())')
"$python" -m pip wheel --quiet --prefer-binary --wheel-dir "$work/wheels" $pins &
debootstrap --variant=minbase --include=python3-pip,python-is-python3 \
    "$suite" "$root" "${mirror:?run apt-get update first}" >"$work/log" || { cat "$work/log"; exit 1; }
wait $!

mv "$work/wheels" "$root/wheels"
rm -rf "$root"/var/cache/apt "$root"/var/lib/apt/lists "$root"/usr/share/{doc,locale,man}
tar -C "$root" -c . | docker import \
    --change 'ENV PATH=/usr/local/bin:/usr/bin:/bin' \
    --change 'ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels PIP_BREAK_SYSTEM_PACKAGES=1' - "$tag"
