# shellcheck shell=bash
# Sourced: takes packages from the archive that this machine's apt uses. It needs no root and
# installs nothing, and apt checks each file against the archive's signature.

# private_apt PROGRAM ARGUMENT...: runs apt-get or apt-cache on lists of our own, under $work.
private_apt() {
  local program=$1 state=${work:?}/apt
  shift
  "$program" -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/none" \
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache" \
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3 "$@"
}

# Lists the binary and source packages of the distribution's own suites.
open_archive() {
  local state=$work/apt suite
  suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  mkdir -p "$state"/{none,lists/partial,cache/archives/partial}
  # shellcheck disable=SC2016 # These are apt's fields.
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Identifier: Packages' | grep -E " $suite(-updates|-security)? (main|universe)\$" | sort -u |
    sed 's/.*/deb &\ndeb-src &/' >"$state/sources.list"
  private_apt apt-get update -qq
}

# unpack_binary PACKAGE: leaves its files in $work/PACKAGE.
unpack_binary() (
  mkdir -p "$work/$1" && cd "$work/$1" || exit
  private_apt apt-get download -qq "$1"
  dpkg-deb --extract ./*.deb .
  version=$(dpkg-deb --field ./*.deb Version)
  # Its licence may be in another package, to which its folder of documents is a link.
  if holder=$(readlink "usr/share/doc/$1"); then
    private_apt apt-get download -qq "$holder"
    dpkg-deb --extract "./${holder}_"*.deb .
  fi
  note_bundled "$1" "$version" "usr/share/doc/$1/copyright"
)

# unpack_source PACKAGE: leaves the newest version that the archive serves in $work/PACKAGE, with
# the distribution's patches.
unpack_source() (
  mkdir -p "$work/$1.fetched" && cd "$work/$1.fetched" || exit
  for version in $(private_apt apt-cache showsrc --only-source "$1" | sed -n 's/^Version: //p' |
    sort -Vru); do
    if private_apt apt-get source -qq --download-only --only-source "$1=$version"; then
      dpkg-source -q --extract "$1_${version#*:}.dsc" "$work/$1"
      note_bundled "$1" "$version" "$work/$1/debian/copyright"
      exit
    fi
    echo "warning: $1 is older than $version, whose source could not be fetched" \
      >>"${prefix:?}/stale"
  done
  echo "No source of $1 could be fetched." >&2
  exit 1
)

# note_bundled NAME VERSION FILE...: keeps the licence of something that goes into the program.
note_bundled() {
  mkdir -p "${prefix:?}/licences"
  { printf '%s %s\n\n' "$1" "$2" && cat "${@:3}"; } >"$prefix/licences/$1.txt"
}
