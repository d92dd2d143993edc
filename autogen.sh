#!/bin/sh
# Prepares a git checkout for ./configure. A release tarball does not need it.
set -eu
cd "$(dirname "$0")"

missing=
for need in autoreconf:autoconf automake:automake libtoolize:libtool pkg-config:pkg-config; do
    command -v "${need%:*}" >/dev/null || missing="$missing ${need#*:}"
done
command -v "${PYTHON:-python3}" >/dev/null || missing="$missing python3"
if [ -n "$missing" ]; then
    echo "autogen.sh: install$missing; or build from a release tarball, which does without" >&2
    exit 1
fi

"${PYTHON:-python3}" -B -m bindings.generate generated
touch generated/stamp
mkdir -p m4
autoreconf --install
