#!/bin/sh
# Unpacks Debian's arm64 Python and numpy, and the runtime's wheels for them, into ROOT.
# Usage, as root: make-arm-root.sh bookworm|trixie ROOT
# The mirror is $DEBIAN_MIRROR, or else the one that this machine's apt uses.
set -eu
suite=$1 root=$2
case $suite in
bookworm) python=3.11 numpy=1.24 ;;
trixie) python=3.13 numpy=2.2 ;;
esac
pyproject=$(dirname "$0")/../../../pyproject.toml
mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)}
[ ! -e "$root/complete" ] || exit 0

rm -rf "$root"
mmdebstrap --quiet --variant=extract --architectures=arm64 --include=python3,python3-numpy,libstdc++6 \
    "$suite" "$root" "$mirror"
python3 -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
    <"$pyproject" >"$root/requirements.txt"
python3 -m pip install --quiet --target "$root/wheels" --only-binary :all: --python-version "$python" --no-compile \
    --platform manylinux2014_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux_2_28_aarch64 \
    --requirement "$root/requirements.txt" "numpy==$numpy.*"
# The system's numpy is the one that a Pi uses.
rm -r "$root"/wheels/numpy*
# Trixie's packages leave this link to the installer.
[ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
mkdir -p "$root/proc"
# LiteRT chooses its kernels by this.
printf 'processor\t: 0\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd03\nCPU revision\t: 4\n\n' \
    >"$root/proc/cpuinfo"
touch "$root/complete"
