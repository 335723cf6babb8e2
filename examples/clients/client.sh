#!/bin/sh
# Enrol, identify, verify and erase: sh client.sh URL FIRST_IMAGE SECOND_IMAGE
set -e
url=$1
call() {
    route=$1
    shift
    # The header comes through a pipe, since other users can see a command's arguments.
    printf 'Authorization: Bearer %s' "$FASTIRIS_TOKEN" | curl -sS --fail-with-body -H @- -w '\n' "$@" "$url/$route"
}
call enroll --form-string id=ada -F "image=@$2"
call identify -F "image=@$3"
call verify --form-string id=ada -F "image=@$3"
call remove --form-string id=ada
