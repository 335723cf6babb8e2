#!/usr/bin/env bash
# Run the tests on 64-bit ARM, 32-bit ARM and an x86-64 without AVX, under qemu-user: scripts/test_emulated.sh PYTHON
#
# Needs an x86-64 Debian with qemu-user, gcc-aarch64-linux-gnu, libc6-dev-arm64-cross, gcc-arm-linux-gnueabihf and
# libc6-dev-armhf-cross. Debian's Python, NumPy and Pillow for each target are unpacked under build/, not installed.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$1
tests=(tests/kernels tests/eye tests/codes tests/test_pipeline.py tests/store -q -p no:cacheprovider
    -k 'not (environment or processes or test_store) or format_1 or removal')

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

# Build the given tiers for a Debian architecture, and run the tests there.
cross() {
    local arch=$1 triple=$2 emulator=$3 root=$PWD/build/emulated/$1 tier
    shift 3
    sysroot "$arch"
    rm -rf "$root/work" && mkdir "$root/work" && cp -r fastiris tests pyproject.toml "$root/work"
    rm -f "$root"/work/fastiris/kernels/*.so
    local compile=("$triple-gcc" -shared -fPIC -O3 -fno-math-errno -fno-trapping-math -Icsrc
        -I"$(echo "$root"/usr/include/python3.*)" -idirafter "$root/usr/include")
    "$python" -m cython -3 --module-name fastiris.kernels._cpu csrc/cpu.pyx -o "$root/cpu.c"
    "${compile[@]}" "$root/cpu.c" -o "$root/work/fastiris/kernels/_cpu.so"
    for tier in "$@"; do
        echo 'include "core.pxi"' >"$root/_$tier.pyx"
        "$python" -m cython -3 -Icsrc -Xboundscheck=False -Xwraparound=False -Xcdivision=True "$root/_$tier.pyx"
        "${compile[@]}" "-DTIER_${tier^^}" "$root/_$tier.c" -o "$root/work/fastiris/kernels/_$tier.so"
    done
    (cd "$root/work" && "$emulator" -L "$root" -E "PYTHONPATH=$pure" -E "PYTHONHOME=$root/usr" \
        -E "LD_LIBRARY_PATH=$root/lib/$triple:$root/usr/lib/$triple:$root/usr/lib/$triple/blas:$root/usr/lib/$triple/lapack" \
        "$root/usr/bin/python3" -m pytest "${tests[@]}")
}

pure=$PWD/build/emulated/pure
"$python" -m pip install --quiet cython
[[ -d $pure ]] || "$python" -m pip install --quiet --target "$pure" pytest "hypothesis<6.140" click tqdm
cross arm64 aarch64-linux-gnu qemu-aarch64 portable neon
cross armhf arm-linux-gnueabihf qemu-arm portable
qemu-x86_64 -cpu Nehalem "$python" -m pytest "${tests[@]}"
