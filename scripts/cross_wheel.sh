#!/usr/bin/env bash
# Build a wheel for another system, with setup.py's own tiers and flags, into build/PLATFORM/dist:
#     scripts/cross_wheel.sh PYTHON PLATFORM COMPILER SUFFIX INCLUDE_FLAGS [LIBRARY_FOLDER LIBRARY]
# PYTHON has the target's version. The compiled modules are kept until csrc/ or setup.py changes.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$1 platform=$2 compiler=$3 suffix=$4 includes=$5
work=$PWD/build/$platform

rm -rf "$work/dist"
config=$(scripts/build_config.sh "$work" "$suffix" "${6:+library_dirs = $6}" "${7:+libraries = $7}")
"$python" -m pip install --quiet "cython>=3.1" "setuptools>=77"
DIST_EXTRA_CONFIG=$config _PYTHON_HOST_PLATFORM=$platform SETUPTOOLS_EXT_SUFFIX=$suffix \
    CC=$compiler LDSHARED="$compiler -shared -s" CFLAGS="-fPIC -DNDEBUG $includes" \
    "$python" -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$work/dist" .
