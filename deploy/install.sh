#!/bin/sh
# Installs or repairs everything on a device but its release. `lipwire setup` uploads it and runs it as root.
# Usage: install.sh [--dry-run]
# A release keeps the runtime and the libraries that it was flashed with, so this may be stopped and run again.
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
# Compiling takes about 270 MB, and a Zero 2 W has about 416 in all. The agent has the same limit.
compile_mb=450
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

# What a venv is made for. Each recipe gets a venv of its own, so that a rollback undoes an upgrade.
venv_recipe() {
    cat "$kit/requirements.txt"
    python3 -c 'import sys, numpy; print(f"\nnumpy=={numpy.__version__}  # Python {sys.version_info[:2]}")'
}

# venv_of RUNTIME
venv_of() {
    sed -n 's|^exec \(.*\)/bin/python .*|\1|p' "$1/python" 2>/dev/null || true
}

is_short_of_memory() {
    [ "$(awk '/^MemAvailable:/ { print int($2 / 1024) }' /proc/meminfo)" -lt "$compile_mb" ]
}

stop_service() {
    # shellcheck disable=SC2086
    systemctl stop $units
}

install_venv() {
    # One that pip never finished may hold half a package.
    rm -rf "$venv"
    mkdir -p "$venv"
    # Starting from a copy saves downloads, and keeps what was installed by hand.
    previous=$(venv_of "$home/runtime")
    [ ! -e "$previous/recipe.txt" ] || tar -C "$previous" --exclude=./recipe.txt -cf - . | tar -C "$venv" -xf -
    python3 -m venv --system-site-packages "$venv"
    # The system's numpy must stay, because picamera2 is built against it.
    venv_recipe >"$venv/wanted.txt"
    # /tmp may be in memory.
    TMPDIR=/var/tmp "$venv/bin/python" -m pip install --no-cache-dir --disable-pip-version-check --only-binary :all: \
        --requirement "$venv/wanted.txt"
    sync -f "$home"
    mv "$venv/wanted.txt" "$venv/recipe.txt"
}

copy_runtime() {
    rm -rf "$runtime" "/var/cache/lipwire/$digest"
    mkdir -p "$runtime"
    cp -R "$kit/runtime/." "$runtime"
    chmod -R a+rX "$runtime"
    "$venv/bin/python" -m compileall -q "$runtime"
}

try_sample() {
    runuser -u lipwire -- "$runtime/python" -m lipwire.agent.examine "$runtime/sample.lipwire"
}

compile_kernels() {
    put 755 "$runtime/python" <<SCRIPT
#!/bin/sh
export PYTHONPATH="$runtime\${PYTHONPATH:+:\$PYTHONPATH}" NUMBA_CACHE_DIR=/var/cache/lipwire/$digest
exec $venv/bin/python -P "\$@"
SCRIPT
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

# The line counts only where no filter, such as [pi4], is in force.
has_boot_settings() {
    awk '/^\[/ { filtered = ($0 !~ /^\[all\]/) }
        !filtered && /^dtparam=strict_gpiod(=(on|1|true|yes))?[ \t\r]*$/ { found = 1 }
        END { exit !found }' "$boot/config.txt"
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
    in_use=$(for kept in "$home"/runtimes/*; do venv_of "$kept"; done)
    # $home/venv is that of release 0.1.
    for old in "$home/venv" "$home"/venvs/*; do
        if ! echo "$in_use" | grep -qxF "$old"; then
            rm -f "$old/recipe.txt" # first, so that half a venv is never taken for a whole one
            rm -rf "$old"
        fi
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
    trap 'exit 1' INT TERM
    exec 9>/run/lipwire-setup.lock
    flock --nonblock 9 || fail "Another setup is still running there. Wait for it to end."
fi
has_packages || step "Installing $packages" install_packages
step "Adding the user lipwire and its folders" add_user
if is_short_of_memory && systemctl --quiet is-active lipwire.service lipwire-receiver.service 2>/dev/null; then
    # shellcheck disable=SC2064
    [ "$dry_run" ] || trap "systemctl start --no-block $units" EXIT
    step "Stopping the service meanwhile, because memory is short" stop_service
fi
venv=$home/venvs/$(venv_recipe 2>/dev/null | sha256sum | cut -c 1-12)
[ -e "$venv/recipe.txt" ] || step "Installing the Python libraries" install_venv
[ -e "$runtime/complete" ] || step "Copying the runtime" copy_runtime
step "Compiling and testing the kernels" compile_kernels
step "Installing the agent" install_agent
step "Installing the units" install_units
if [ -e "$boot/config.txt" ] && ! has_boot_settings; then
    step "Adding dtparam=strict_gpiod to config.txt, which takes a reboot" set_boot_settings
fi
[ ! -d /etc/NetworkManager/conf.d ] || step "Switching Wi-Fi power saving off" stop_wifi_power_saving
step "Removing unused runtimes and libraries" remove_old_runtimes
[ ! -e "$reboot_mark" ] || step "Rebooting" reboot_soon
