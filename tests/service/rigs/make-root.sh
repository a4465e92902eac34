#!/bin/sh
# Builds or updates a Debian root with systemd, and this checkout in /opt/lipwire/venv. Trixie's has picamera2.
# Usage, as root: make-root.sh bookworm|trixie ROOT
# The mirror is $DEBIAN_MIRROR, or else the one that this machine's apt uses.
set -eu
suite=$1 root=$2
checkout=$(realpath "$(dirname "$0")/../../..")
mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)}

inside() {
    systemd-nspawn --quiet --register=no --keep-unit --pipe --directory "$root" --resolv-conf=copy-host \
        --bind-ro "$checkout:/checkout" --bind-ro /etc/ssl/certs --bind-ro /etc/hosts \
        --setenv DEBIAN_FRONTEND=noninteractive --setenv PIP_CERT=/etc/ssl/certs/ca-certificates.crt \
        ${PIP_INDEX_URL:+--setenv "PIP_INDEX_URL=$PIP_INDEX_URL"} "$@"
}

if [ ! -e "$root/opt/lipwire/venv/complete" ]; then
    [ -e "$root/etc/debian_version" ] || debootstrap --variant=minbase "$suite" "$root" "$mirror"
    echo "deb $mirror $suite-backports main" >"$root/etc/apt/sources.list.d/backports.list"
    inside apt-get update -qq
    inside apt-get install -qq --no-install-recommends systemd systemd-sysv dbus mosquitto \
        python3-venv python3-numpy python3-gpiozero python3-pyaudio
    inside python3 -m venv --system-site-packages /opt/lipwire/venv
    if [ "$suite" = trixie ]; then # Bookworm's libcamera has no virtual camera.
        inside apt-get install -qq --no-install-recommends gcc python3-dev python3-prctl
        inside apt-get install -qq --no-install-recommends -t trixie-backports python3-libcamera libcamera-ipa
        inside /opt/lipwire/venv/bin/pip install --quiet picamera2
    fi
    touch "$root/opt/lipwire/venv/complete"
fi
inside /opt/lipwire/venv/bin/pip install --quiet /checkout
