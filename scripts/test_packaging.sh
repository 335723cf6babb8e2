#!/usr/bin/env bash
# Install a wheel that was built from the sdist, and then a clone, into empty environments, and run the demo in each:
#     scripts/test_packaging.sh PYTHON [REQUIREMENT ...]       for example: python3.10 numpy==1.24.4
# Set CC=clang to build with Clang.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
python=$1
shift
unset PYTHONPATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fails_saying() {
    local output
    ! output=$("${@:2}" 2>&1) && [[ $output == *"$1"* ]] || { echo "${*:2} should say '$1': $output"; exit 1; }
}

"$python" -m venv tools
tools/bin/pip install --quiet build
git clone --quiet "$project" clone
tools/bin/python -m build --outdir dist clone >build.log 2>&1 || { cat build.log; exit 1; }
for package in dist/*.whl ./clone; do
    "$python" -m venv --clear empty
    empty/bin/pip install --quiet "$package" "$@"
    empty/bin/fastiris demo >/dev/null
    empty/bin/python -c "import fastiris_numba"
    fails_saying "[server]" empty/bin/fastiris serve gallery
    size=$(du -sck empty/lib/*/site-packages/{fastiris,click,tqdm,filelock,lazy_loader} | tail -1 | cut -f1)
    echo "$package works; $size KB with its required packages, apart from NumPy and Pillow"
done
cd clone && fails_saying "pip install -e ." ../empty/bin/python -c "import fastiris"
