#!/bin/sh
# Installs or repairs everything on a device but its release. `lipwire setup` uploads it and runs it as root.
# Usage: install.sh [--dry-run]
# The running release keeps the runtime that it was flashed with, so this may be stopped and run again.
set -eu
exec </dev/null
umask 022
export PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8

kit=$(realpath "$(dirname "$0")/..")
dry_run=${1:-}
digest=$(cat "$kit/digest")
home=/opt/lipwire
runtime=$home/runtimes/$digest
boot=/boot/firmware
log=/var/log/lipwire-setup.log
reboot_mark=/run/lipwire-needs-reboot
units="lipwire.service lipwire-receiver.service"
packages="python3-venv python3-numpy python3-pyaudio espeak-ng"
# Only Raspberry Pi OS has these.
[ ! -e /etc/rpi-issue ] || packages="$packages python3-picamera2 python3-lgpio"

fail() {
    echo "$*" >&2
    exit 1
}

# step DESCRIPTION FUNCTION
step() {
    if [ "$dry_run" ]; then
        echo "step: Would do: $1"
        return
    fi
    echo "step: $1" 2>/dev/null || true
    # Not within a condition, where the shell would ignore -e.
    set +e
    (
        set -e
        "$2"
    ) >>"$log" 2>&1
    status=$?
    set -e
    [ "$status" = 0 ] || fail "$1 failed ($(tail -n 1 "$log")). See $log there, then run this again."
}

check_system() {
    case $(dpkg --print-architecture) in
    arm64 | amd64) ;;
    *) fail "Its system is not 64-bit. Write 64-bit Raspberry Pi OS to the card." ;;
    esac
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "Its Python is older than 3.11. Write Raspberry Pi OS Bookworm or Trixie to the card."
}

has_packages() {
    for package in $packages; do
        [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || return
    done
}

install_packages() {
    dpkg --configure --pending || true # after an interrupted run; apt reports what remains wrong
    apt-get update
    # shellcheck disable=SC2086
    apt-get install --yes --no-install-recommends -o DPkg::Lock::Timeout=300 $packages
}

add_user() {
    install -D -m 644 "$kit/systemd/lipwire.sysusers.conf" /etc/sysusers.d/lipwire.conf
    install -D -m 644 "$kit/systemd/lipwire.tmpfiles.conf" /etc/tmpfiles.d/lipwire.conf
    systemd-sysusers /etc/sysusers.d/lipwire.conf
    systemd-tmpfiles --create /etc/tmpfiles.d/lipwire.conf
}

# What the venv was last completed for.
venv_recipe() {
    cat "$kit/requirements.txt"
    python3 -c 'import sys, numpy; print(f"\nnumpy=={numpy.__version__}  # Python {sys.version_info[:2]}")'
}

has_venv() {
    [ -e "$home/venv/recipe.txt" ] && [ "$(venv_recipe 2>/dev/null)" = "$(cat "$home/venv/recipe.txt")" ]
}

install_venv() {
    # One that pip never finished may hold half a package.
    [ -e "$home/venv/recipe.txt" ] || rm -rf "$home/venv"
    python3 -m venv --system-site-packages "$home/venv"
    # The system's numpy must stay, because picamera2 is built against it.
    venv_recipe >"$home/venv/wanted.txt"
    "$home/venv/bin/python" -m pip install --no-cache-dir --disable-pip-version-check --only-binary :all: \
        --requirement "$home/venv/wanted.txt"
    sync -f "$home"
    mv "$home/venv/wanted.txt" "$home/venv/recipe.txt"
}

copy_runtime() {
    rm -rf "$runtime" "/var/cache/lipwire/$digest"
    mkdir -p "$runtime"
    cp -R "$kit/runtime/." "$runtime"
    cat >"$runtime/python" <<SCRIPT
#!/bin/sh
export PYTHONPATH="$runtime\${PYTHONPATH:+:\$PYTHONPATH}" NUMBA_CACHE_DIR=/var/cache/lipwire/$digest
exec $home/venv/bin/python -P "\$@"
SCRIPT
    chmod -R a+rX "$runtime"
    chmod 755 "$runtime/python"
    "$home/venv/bin/python" -m compileall -q "$runtime"
}

try_sample() {
    runuser -u lipwire -- "$runtime/python" -m lipwire.agent.examine "$runtime/sample.lipwire"
}

compile_kernels() {
    install -m 644 "$kit/sample.lipwire" "$runtime"
    cd /
    # The second try is the repair for a damaged cache.
    try_sample || { rm -rf "/var/cache/lipwire/$digest" && try_sample; }
    sync -f "$runtime" /var/cache/lipwire
    touch "$runtime/complete"
}

# put MODE FILE: its content comes on standard input, and appears whole or not at all.
put() {
    cat >"$2.new"
    chmod "$1" "$2.new"
    sync "$2.new"
    mv "$2.new" "$2"
}

install_agent() {
    ln -sfn "$runtime" "$home/runtime"
    put 755 "$home/agent" <"$kit/deploy/agent.sh"
    put 755 "$home/card" <"$kit/deploy/card.sh"
    put 755 /usr/local/bin/lipwire-agent <<SCRIPT
#!/bin/sh
exec sudo -n -u lipwire $home/agent "\$@"
SCRIPT
    put 440 /etc/sudoers.d/lipwire <<RULES
lipwire ALL=(root) NOPASSWD: /usr/bin/systemctl restart $units, /usr/bin/systemctl stop $units
lipwire ALL=(root) NOPASSWD: /usr/bin/journalctl --no-pager -o cat -S -1min -u lipwire.service -u lipwire-receiver.service
RULES
    put 440 "/etc/sudoers.d/lipwire-${SUDO_UID:-0}" <<RULES
#${SUDO_UID:-0} ALL=(lipwire) NOPASSWD: $home/agent
RULES
}

install_units() {
    for unit in $units lipwire-card.service; do
        put 644 "/etc/systemd/system/$unit" <"$kit/systemd/$unit"
    done
    systemctl daemon-reload
    # shellcheck disable=SC2086
    systemctl enable $units lipwire-card.service
    [ ! -e "$boot/config.txt" ] ||
        echo "This card takes releases from: lipwire flash --card" | put 644 "$boot/lipwire-ready.txt"
}

set_boot_settings() {
    touch "$reboot_mark"
    cat "$boot/config.txt" "$kit/deploy/config.txt" | put 644 "$boot/config.txt"
}

# Its pauses look like a dead headset to a receiver. 2 means "disable".
stop_wifi_power_saving() {
    printf '[connection]\nwifi.powersave=2\n' | put 644 /etc/NetworkManager/conf.d/lipwire.conf
}

remove_old_runtimes() {
    in_use=$(readlink "$home/runtime" /var/lib/lipwire/releases/*/runtime || true)
    for old in "$home"/runtimes/*; do
        echo "$in_use" | grep -qxF "$old" || rm -rf "$old" "/var/cache/lipwire/${old##*/}"
    done
    echo "$digest" | put 644 "$home/installed"
    sync -f "$home"
}

reboot_soon() {
    systemd-run --on-active=1 --timer-property=AccuracySec=100ms systemctl reboot
}

check_system
if [ ! "$dry_run" ]; then
    trap '' HUP PIPE # a lost connection must not stop dpkg half way
    exec 9>/run/lipwire-setup.lock
    flock --nonblock 9 || fail "Another setup is still running there. Wait for it to end."
fi
has_packages || step "Installing $packages" install_packages
step "Adding the user lipwire and its folders" add_user
has_venv || step "Installing the Python libraries" install_venv
[ -e "$runtime/complete" ] || step "Copying the runtime" copy_runtime
step "Compiling and testing the kernels" compile_kernels
step "Installing the agent" install_agent
step "Installing the units" install_units
if [ -e "$boot/config.txt" ] && ! grep -q '^dtparam=strict_gpiod' "$boot/config.txt"; then
    step "Adding dtparam=strict_gpiod to config.txt, which takes a reboot" set_boot_settings
fi
[ ! -d /etc/NetworkManager/conf.d ] || step "Switching Wi-Fi power saving off" stop_wifi_power_saving
step "Removing unused runtimes" remove_old_runtimes
[ ! -e "$reboot_mark" ] || step "Rebooting" reboot_soon
