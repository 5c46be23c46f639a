# shellcheck shell=bash
# Sourced by the tools, from the repository's root: installs what they need and is missing.

# apt_install PACKAGE...: installs those that are not there yet, as root or through sudo.
apt_install() {
  local missing=() package as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so see that you have the like of: $*" >&2
    return 0
  fi
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  [ "${#missing[@]}" -gt 0 ] || return 0
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  apt_update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

is_installed() {
  [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

apt_update() {
  [ -z "${apt_is_fresh:-}" ] || return 0
  if [ "$(id -u)" -eq 0 ]; then apt-get update -qq >&2; else sudo apt-get update -qq >&2; fi
  apt_is_fresh=1
}

# apt_install_one PACKAGE...: sees that one of these is there, preferring the earlier.
apt_install_one() {
  local package
  command -v dpkg-query >/dev/null || return 0
  for package in "$@"; do
    if is_installed "$package"; then return 0; fi
  done
  apt_update
  for package in "$@"; do
    if apt-get install --simulate "$package" >/dev/null 2>&1; then
      apt_install "$package"
      return
    fi
  done
  echo "This release has none of: $*" >&2
  return 1
}

install_build_packages() {
  apt_install ca-certificates ccache cmake g++ libarchive-dev libcli11-dev libcpu-features-dev \
    libfmt-dev libisal-dev liblz4-dev libsqlite3-dev libssl-dev libtomlplusplus-dev libutfcpp-dev \
    libzstd-dev libzycore-dev libzydis-dev ninja-build nlohmann-json3-dev pkg-config python3 \
    python3-venv
  # The default Boost is too old on Debian 12. After 1.81, Boost.URL is a package of its own, which
  # brings the headers.
  apt_install_one libboost-url1.88-dev libboost-url1.83-dev libboost1.81-dev libboost-url-dev
}

# build_in FOLDER [CMAKE_OPTION...] -- [TARGET...]
build_in() {
  local folder=$1 options=()
  shift
  while [ "$1" != -- ]; do
    options+=("$1")
    shift
  done
  shift
  cmake -S . -B "$folder" -G Ninja "${options[@]}" --log-level=WARNING >&2
  cmake --build "$folder" --parallel "$(nproc)" ${1:+--target} "$@" >&2
}

# Puts the Python tools that the tests and checks use in build/venv.
install_python_tools() {
  if ! cmp -s tools/requirements.txt build/venv/requirements.txt; then
    python3 -m venv --clear build/venv
    build/venv/bin/python -m pip install --quiet -r tools/requirements.txt
    cp tools/requirements.txt build/venv/
  fi
}

# What takes long to fetch or build is kept here, so that clones share it.
# shellcheck disable=SC2034
tools_cache=${XDG_CACHE_HOME:-$HOME/.cache}/tfget-tools

conda_program() {
  command -v micromamba || command -v mamba || command -v conda
}

# conda_install FOLDER [OPTION...] PACKAGE...: makes a conda-forge environment, unless it is there.
conda_install() {
  local folder=$1 program
  shift
  [ "$(cat "$folder/wanted" 2>/dev/null)" != "$*" ] || return 0
  if ! program=$(conda_program); then
    echo "This takes micromamba, mamba or conda, to install: $*" >&2
    return 1
  fi
  rm -rf "$folder"
  "$program" create --quiet --yes --prefix "$folder" --override-channels -c conda-forge "$@" >&2
  echo "$*" >"$folder/wanted"
}

# PostgreSQL and SeaweedFS, which the tests start on loopback. After install_python_tools.
install_storage_servers() {
  local folder=$tools_cache/seaweedfs spec=seaweedfs=4.18
  apt_install postgresql
  if conda_program >/dev/null; then
    conda_install "$folder" "$spec"
  elif [ ! -x "$folder/bin/weed" ]; then
    build/venv/bin/python tools/lib/without_conda.py "$folder" "$spec"
  fi
}

# Glewlwyd, an OpenID Connect provider. Its package is told to set up no database and no service,
# since each test starts its own.
install_identity_provider() {
  local as_root=()
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  if command -v debconf-set-selections >/dev/null && ! is_installed glewlwyd; then
    echo 'glewlwyd glewlwyd/config_type select No configuration' |
      "${as_root[@]}" debconf-set-selections
  fi
  apt_install dbconfig-no-thanks glewlwyd
}
