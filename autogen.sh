#!/bin/sh
# Prepares a git checkout for ./configure. A release tarball does not need it.
set -eu
cd "$(dirname "$0")"

"${PYTHON:-python3}" -B -m bindings.generate generated
touch generated/stamp
mkdir -p m4
autoreconf --install
