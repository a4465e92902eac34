#!/bin/sh
# Boots the units under real systemd, then stalls and kills the headset while a pin is on.
# Usage, as root: systemd.sh bookworm|trixie ROOT MODEL VIDEO COMMAND, where the video shows the command early on.
set -eu
rigs=$(realpath "$(dirname "$0")")
"$rigs/make-root.sh" "$1" "$2"
shift
results=$(mktemp -d)
trap 'rm -r "$results"' EXIT
printf %s "$4" >"$results/command"
cp "$2" "$results/commands.lipwire"
cp "$3" "$results/take"
chmod -R a+rX "$results"

# The overlay leaves the root as it was.
SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 timeout 900 systemd-nspawn --quiet --register=no --keep-unit --console=passive \
    --private-network --volatile=overlay --directory "$1" \
    --bind-ro "$rigs:/rigs" --bind-ro "$rigs/../../../systemd:/units" --bind "$results:/rig" \
    --bind-ro "$rigs/rig.service:/etc/systemd/system/rig.service" \
    --boot -- systemd.wants=rig.service >/dev/null || true
cat "$results/report"
test -e "$results/passed"
