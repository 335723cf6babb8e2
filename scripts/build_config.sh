#!/usr/bin/env bash
# Prepare a folder for a build that leaves the working tree alone, and print the value for DIST_EXTRA_CONFIG:
#     scripts/build_config.sh FOLDER SUFFIX [BUILD_EXT_OPTION ...]
# Of an earlier build, only the compiled modules stay, whose names end in SUFFIX. An option is "name = value".
set -euo pipefail
folder=$1
suffix=$2
shift 2

mkdir -p "$folder/lib"
find "$folder/lib" -type f ! -name "*$suffix" -delete
cat >"$folder/setup.cfg" <<END
[build]
build_base = $folder
build_platlib = $folder/lib
[build_ext]
$(printf '%s\n' "$@")
[egg_info]
egg_base = $folder
END
echo "$folder/setup.cfg"
