#!/bin/sh
# Runs the Pi camera source on the real picamera2 and libcamera's virtual camera.
# Usage, as root: picamera.sh ROOT
set -eu
rigs=$(realpath "$(dirname "$0")")
"$rigs/make-root.sh" trixie "$1"
systemd-nspawn --quiet --register=no --keep-unit --pipe --private-network --directory "$1" \
    --setenv LIBCAMERA_LOG_LEVELS=DmaBufAllocator:FATAL \
    --bind-ro "$rigs:/rigs" /opt/lipwire/venv/bin/python /rigs/picamera_check.py
