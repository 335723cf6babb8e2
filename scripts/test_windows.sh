#!/usr/bin/env bash
# Cross-build a wheel for Windows into build/win-amd64/dist, and test it under Wine:
#     scripts/test_windows.sh PYTHON [PYTEST_ARGUMENT ...]
#
# Needs an x86-64 Linux with micromamba, and Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32. conda-forge's Python
# for Windows is unpacked under build/, not installed.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$(realpath --no-symlinks "$(command -v "$1")")
shift
work=$PWD/build/win-amd64
tests=(tests/{kernels,inputs,eye,codes,store,search,cli,golden,service} tests/test_{platforms,pipeline,batch,gallery}.py)
tests+=(--ignore=tests/{store/test_encryption,cli/test_pages,cli/test_sync,service/test_changes}.py) # they need pyrage
(($#)) && tests=("$@")
install=("$python" -m pip install --quiet --no-warn-conflicts --platform win_amd64 --only-binary :all: --target)
# Microsoft's own C runtime, which comes with that Python: Wine's does not report a refused lock.
export WINEDEBUG=-all WINEDLLOVERRIDES=ucrtbase=n,b
WINEPREFIX=$(mktemp -d) # outside the project, since it links to the root folder
export WINEPREFIX
trap 'rm -rf "$WINEPREFIX"' EXIT
unset PYTHONPATH

windows_python() {
    PYTHONPATH="Z:$work/installed" wine "$work/python/python.exe" "$@" </dev/null 2>&1 | cat # Wine wants pipes
}

if [[ ! -e $work/python/ready ]]; then
    version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
    micromamba create --yes --quiet --prefix "$work/python" --platform win-64 --channel conda-forge "python=$version"
    # A later pydantic needs a system DLL that Wine 8 lacks. pyrage does not load there either.
    "${install[@]}" "$work/python/Lib/site-packages" numpy pillow click tqdm filelock lazy_loader colorama \
        scipy tifffile av starlette prometheus-client "pydantic<2.7" uvicorn python-multipart \
        httpx httpx2 pytest pytest-xdist hypothesis
    touch "$work/python/ready"
fi
library=$(basename "$work"/python/libs/python3?*.lib .lib)
scripts/cross_wheel.sh "$python" win-amd64 x86_64-w64-mingw32-gcc .pyd "-I$work/python/include" "$work/python/libs" "$library"

rm -rf "$work"/{installed,run} && mkdir "$work/run"
"${install[@]}" "$work/installed" --no-deps "$work"/dist/*.whl
cp -r tests benchmarks docs examples scripts README.md conftest.py pyproject.toml "$work/run"

for turn in 0 1 2 3; do
    gallery=$work/run/begun-on-linux other=$work/run/begun-on-windows
    ((turn % 2)) && gallery=$other other=$work/run/begun-on-linux
    PYTHONPATH=$PWD "$python" scripts/take_turn.py "$gallery" $turn
    windows_python scripts/take_turn.py "Z:$other" $turn
done
echo "Galleries move between Linux and Windows, both ways."

cd "$work/run"
windows_python -m pytest -q -p no:cacheprovider -n auto "${tests[@]}"
