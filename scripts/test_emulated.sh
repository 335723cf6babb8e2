#!/usr/bin/env bash
# Run the kernels' tests on 64-bit ARM, 32-bit ARM and an x86-64 without AVX, under qemu-user:
#     scripts/test_emulated.sh PYTHON [PYTEST_ARGUMENT ...]
#
# Needs an x86-64 Debian with qemu-user, gcc-aarch64-linux-gnu, libc6-dev-arm64-cross, gcc-arm-linux-gnueabihf and
# libc6-dev-armhf-cross. Debian's Python, NumPy and Pillow for each target are unpacked under build/, not installed.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$(realpath --no-symlinks "$(command -v "$1")")
shift
tests=(tests/kernels tests/golden/test_release.py::test_a_strip_gives_the_same_records tests/test_pipeline.py
    "tests/golden/test_release.py::test_a_gallery_takes_changes[0.1/removed]")
(($#)) && tests=("$@")
# The tests of the environment start programs, which would not be emulated; that of the sieve's limit runs no kernel.
pytest=(-m pytest -q -p no:cacheprovider --hypothesis-profile emulated -k 'not (environment or very_limit)' "${tests[@]}")
pure=$PWD/build/emulated/pure
unset PYTHONPATH OPENBLAS_CORETYPE # a core type forces OpenBLAS onto instructions that the emulated CPU lacks

sysroot() {
    local arch=$1 root=$PWD/build/emulated/$1
    [[ -e $root/ready ]] && return
    mkdir -p "$root"/apt/{lists,cache/archives}/partial
    touch "$root/apt/status"
    local apt=(apt-get -qq "-oAPT::Architecture=$arch" "-oAPT::Architectures=$arch" "-oDir::State::Lists=$root/apt/lists"
        "-oDir::State::status=$root/apt/status" "-oDir::Cache=$root/apt/cache" -oDebug::NoLocking=1)
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends python3 libpython3-dev python3-{numpy,scipy,pil}
    for package in "$root"/apt/cache/archives/*.deb; do dpkg -x "$package" "$root"; done
    touch "$root/ready"
}

# Build for a Debian architecture, and put the package and the tests in its folder work.
prepare() {
    local arch=$1 triple=$2 platform=$3 root=$PWD/build/emulated/$1
    sysroot "$arch"
    scripts/cross_wheel.sh "$python" "$platform" "$triple-gcc" .so \
        "-I$(echo "$root"/usr/include/python3.*) -idirafter $root/usr/include"
    rm -rf "$root/work" && mkdir "$root/work"
    cp -r "build/$platform"/lib/* tests benchmarks docs conftest.py pyproject.toml "$root/work"
}

run_on() {
    local arch=$1 triple=$2 emulator=$3 root=$PWD/build/emulated/$1
    cd "$root/work"
    "$emulator" -L "$root" -E "PYTHONPATH=$pure" -E "PYTHONHOME=$root/usr" \
        -E "LD_LIBRARY_PATH=$root/lib/$triple:$root/usr/lib/$triple:$root/usr/lib/$triple/blas:$root/usr/lib/$triple/lapack" \
        "$root/usr/bin/python3" "${pytest[@]}" 2>&1 | sed -u "s/^/$arch: /"
}

# A later Hypothesis parses every module at its start, which takes a minute here.
[[ -d $pure ]] || "$python" -m pip install --quiet --no-warn-conflicts --target "$pure" \
    pytest "hypothesis<6.131" click tqdm filelock lazy_loader
prepare arm64 aarch64-linux-gnu linux-aarch64
prepare armhf arm-linux-gnueabihf linux-armv7l

run_on arm64 aarch64-linux-gnu qemu-aarch64 &
runs=($!)
run_on armhf arm-linux-gnueabihf qemu-arm &
runs+=($!)
qemu-x86_64 -cpu Nehalem "$python" "${pytest[@]}" 2>&1 | sed -u "s/^/x86-64 without AVX: /" &
runs+=($!)
failed=0
for run in "${runs[@]}"; do wait "$run" || failed=1; done
exit $failed
