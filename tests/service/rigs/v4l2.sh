#!/bin/sh
# Runs the webcam source on a real V4L2 driver: vivid, in Debian's kernel under QEMU.
# Usage, as root on x86-64: v4l2.sh bookworm|trixie ROOT. It adds a kernel to the root.
set -eu
rigs=$(realpath "$(dirname "$0")")
"$rigs/make-root.sh" "$1" "$2"
shift
if [ ! -e "$1/vmlinuz" ]; then
    mkdir -p "$1/etc/initramfs-tools/conf.d"
    echo MODULES=list >"$1/etc/initramfs-tools/conf.d/small"
    printf '%s\n' virtio_pci 9pnet_virtio 9p vivid >"$1/etc/initramfs-tools/modules"
    systemd-nspawn --quiet --register=no --keep-unit --pipe --directory "$1" --bind-ro /etc/hosts \
        apt-get install -qq --no-install-recommends linux-image-amd64 initramfs-tools
fi
cp "$rigs/v4l2_check.py" "$1/opt/"
timeout 900 qemu-system-x86_64 -cpu max -m 1G -nographic -no-reboot -nic none \
    -kernel "$1/vmlinuz" -initrd "$1/initrd.img" \
    -virtfs "local,path=$1,mount_tag=root,security_model=none,readonly=on,multidevs=remap" \
    -append 'console=ttyS0 loglevel=0 panic=-1 root=root rootfstype=9p rootflags=trans=virtio,cache=loose
        init=/opt/lipwire/venv/bin/python -- /opt/v4l2_check.py' </dev/null |
    tee /dev/stderr | grep -c '^passed' >/dev/null
