#!/usr/bin/env bash
# Run the kernels' tests under AddressSanitizer, on every tier that this CPU has:
#     scripts/test_sanitized.sh PYTHON [PYTEST_ARGUMENT ...]
#
# Needs Linux and GCC. The instrumented package goes to build/sanitized, and is kept until csrc/ or setup.py changes.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$(realpath --no-symlinks "$(command -v "$1")")
shift
tests=(tests/kernels)
(($#)) && tests=("$@")
root=$PWD/build/sanitized
unset PYTHONPATH

rm -rf "$root/work"
config=$(scripts/build_config.sh "$root" .so "parallel = ${JOBS:-$(nproc)}")
DIST_EXTRA_CONFIG=$config CC=gcc CFLAGS="-DNDEBUG -fsanitize=address -fno-omit-frame-pointer" \
    "$python" -m pip install --quiet --no-deps --no-compile --target "$root/work" .
cp -r tests benchmarks docs conftest.py pyproject.toml "$root/work"

# Python is not instrumented: the runtime must be loaded before it, must get its small allocations too, and would
# report what it keeps until its exit. Capturing only Python's output lets a report reach the terminal.
cd "$root/work"
LD_PRELOAD=$(gcc -print-file-name=libasan.so) PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
    "$python" -m pytest -q -p no:cacheprovider --capture=sys "${tests[@]}"
