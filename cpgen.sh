#!/usr/bin/env bash
# Set up .venv if need be, then run `cpgen ARGS`. `./cpgen.sh test [--full] [PYTEST ARGS]` runs the tests.
set -euo pipefail

root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
venv=$root/.venv
state=$venv/launcher # A copy of each pin file as it was installed, the lock, and uv if the machine has none.

fail() {
    echo "cpgen: error: $*" >&2
    exit 1
}

works() { "$@" --version &>/dev/null; } # A pyenv shim is on PATH even when its version is not active.

wanted() { # What the record of the pin file $1 holds when it is up to date.
    cat "$root/requirements/$1.txt"
    if [[ $1 == main ]]; then
        echo "$root"
        cat "$root/pyproject.toml"
    fi
}

is_installed() { [[ -x $venv/bin/python && -f $state/$1.pins && $(<"$state/$1.pins") == "$(wanted "$1")" ]]; }

find_python() { # Prints nothing if the machine has no Python 3.12. Then uv downloads one.
    local prefix
    if works python3.12; then
        python3.12 -c 'import sys; print(sys.executable)'
    elif prefix=$(pyenv prefix 3.12 2>/dev/null); then
        echo "$prefix/bin/python3.12"
    fi
}

find_uv() {
    for uv in "$venv/bin/uv" uv "$state/uv/bin/uv"; do
        if works "$uv"; then return; fi
    done
    "${python:-python3}" -m venv --clear "$state/uv" &&
        "$state/uv/bin/python" -m pip install --quiet "$(grep '^uv==' "$root/requirements/main.txt")" ||
        fail "could not install uv. Install it, or Python 3.12 with its venv module, and run this again"
}

without_users_packages() { # The pin file $1, less the packages that the user has installed in another version.
    # Any franky counts as theirs: its builds for other robots can have the version that we pin.
    local pins=$root/requirements/$1.txt
    "$uv" pip list --quiet --format freeze | awk -F == '
        part == 1 { ours[$0] }
        part == 2 && (!($0 in ours) || $1 == "franky-control") { theirs[$1] }
        part == 3 && !($1 in theirs)' part=1 "$state"/*.pins "$pins" part=2 - part=3 "$pins"
}

install() {
    local python uv info pins project=()
    echo "cpgen: installing requirements/$1.txt into $venv"
    python=$(find_python)
    cd / # Where no project's uv settings, ours included, override a pin.
    find_uv
    export UV_PYTHON=$venv/bin/python
    if ! works "$UV_PYTHON" || [[ ! -f $venv/pyvenv.cfg ]]; then
        "$uv" venv --quiet --allow-existing --relocatable --no-project --python "${python:-3.12}" "$venv" ||
            fail "found no Python 3.12. Install one, and run this again"
    fi
    for info in "$venv"/lib/python3.12/site-packages/*.dist-info; do
        # INSTALLER is written after a package's files. Without it the package was cut off, yet would look installed.
        if [[ ! -e $info/INSTALLER ]]; then rm -rf "$info"; fi
    done
    if [[ $1 == main ]]; then
        pins=$(<"$root/requirements/main.txt")
        project=(--editable "$root")
    else
        pins=$(without_users_packages "$1")
    fi
    "$uv" pip install --no-deps "${project[@]}" --requirements - <<<"$pins" ||
        fail "the install failed. Run the same command again once the cause above is dealt with"
    wanted "$1" >"$state/$1.pins"
}

require() {
    if is_installed "$1"; then return; fi
    mkdir -p "$state" || fail "cannot write $venv"
    (
        flock --nonblock 9 || { echo "cpgen: waiting for another launch to finish installing" && flock 9; }
        is_installed "$1" || install "$1"
    ) 9>"$state/lock" >&2 </dev/null
}

require_libraries() { # What needs them, the Debian packages that hold them, then their names.
    "$venv/bin/python" -ISc '
import ctypes, sys
user, packages, *names = sys.argv[1:]
for name in names:
    try:
        ctypes.CDLL(f"lib{name}")
    except OSError:
        raise SystemExit(
            f"cpgen: error: {user} needs lib{name}, which this system lacks. On Debian or Ubuntu, run: "
            f"sudo apt-get install {packages}"
        )' "$@"
}

run_tests() {
    local argument arguments=() selection=(-m "not slow") folder=("$root/tests")
    for argument; do
        if [[ $argument == --full ]]; then selection=(); else arguments+=("$argument"); fi
        if [[ -e ${argument%%::*} ]]; then folder=(); fi
    done
    exec "$venv/bin/python" -P -m pytest -c "$root/pyproject.toml" "${selection[@]}" "${folder[@]}" "${arguments[@]}"
}

unset PYTHONDONTWRITEBYTECODE # Many images set it, and then every process compiles torch and Isaac Lab afresh.
require main
if [[ " $* " != *" --help "* && " $* " != *" -h "* || ${1:-} == test ]]; then
    case ${1:-} in
    export) require export ;;
    real | twin) require real ;;&
    test) require test ;;&
    test | generate | replay | render | record | check | view | report | evaluate | compare)
        require_libraries "the simulator" "libgl1 libopengl0 libxt6 libgomp1" \
            GL.so.1 GLX.so.0 OpenGL.so.0 Xt.so.6 gomp.so.1
        ;;&
    test | real | twin)
        require_libraries "the camera and mesh code" "libusb-1.0-0 libegl1 libgl1 libegl-mesa0 libgl1-mesa-dri" \
            usb-1.0.so.0 EGL.so.1 GL.so.1
        ;;
    esac
fi
if [[ ${1:-} == test ]]; then
    run_tests "${@:2}"
fi
exec "$venv/bin/cpgen" "$@"
