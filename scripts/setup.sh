# shellcheck shell=bash
# What scripts/demo, scripts/test and .ci/run share. Sourcing it moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

build_packages=(
    gcc
    libc6-dev
    libglib2.0-dev
    libiberty-dev
    libjansson-dev
    libncurses-dev
    libprotobuf-c-dev
    libsqlite3-dev
    libsystemd-dev
    libuv1-dev
    libzstd-dev
    meson
    ninja-build
    pkg-config
    protobuf-c-compiler
    zlib1g-dev
)

test_packages=(
    chromium
    clang
    g++
    libarmnn-cpuref-backend22
    libarmnn-dev
    libcriterion-dev
    locales
    nodejs
    python3-venv
    systemd
    tmux
)

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

heading() {
    printf '\n== %s\n' "$*"
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${Status}' "$1" 2>/dev/null) == *"ok installed"* ]]
}

# Installs those of the Debian packages that are missing.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        say "this system has no apt, so nothing is installed for you."
        say "if what follows fails, install its equivalents of these Debian packages: $*"
        return
    fi

    local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        apt=(sudo "${apt[@]}")
    fi
    say "installing ${missing[*]}"
    "${apt[@]}" update || say "some package lists could not be updated; trying with what there is"
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null ||
        die "cannot install these packages, which are named as in Debian 12: ${missing[*]}"
}

need_build_packages() {
    need_packages "${build_packages[@]}"
}

need_test_packages() {
    need_packages "${build_packages[@]}" "${test_packages[@]}"
}

# The real consumers of tapline's exports, and a locale with a decimal comma.
need_test_tools() {
    local venv=build-tools/venv
    if ! cmp -s tests/requirements.txt "$venv/requirements.txt"; then
        say "installing Python packages into $venv"
        python3 -m venv "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements.txt
        cp tests/requirements.txt "$venv"
    fi
    mkdir -p build-tools/locale
    [[ -e build-tools/locale/de_DE.UTF-8 ]] || localedef -i de_DE -f UTF-8 build-tools/locale/de_DE.UTF-8
}

# configure FOLDER [OPTION...]: a folder that exists is configured again, to find new packages.
configure() {
    local again=() log
    [[ -e $1/build.ninja ]] && again=(--reconfigure)
    log=$(meson setup "${again[@]}" "$@" 2>&1) || die "meson failed:"$'\n'"$log"
}
