#!/bin/sh
# Installs the Debian or Ubuntu packages that are missing. Usage: packages.sh build|test|fuzz|bench|lint|arm64|wheels...
set -eu

wanted=
for set in "$@"; do
  case $set in
  build) wanted="$wanted gcc libc6-dev libsqlite3-dev zlib1g-dev libiberty-dev libjson-c-dev uthash-dev libdw-dev pkg-config" ;;
  test) wanted="$wanted libcmocka-dev cmark-gfm python3" ;;
  bench) wanted="$wanted python3 python3-venv time" ;;
  fuzz) wanted="$wanted clang-22 libclang-rt-22-dev" ;;
  arm64) wanted="$wanted clang-22 gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user" ;;
  wheels) wanted="$wanted python3-venv" ;;
  lint) wanted="$wanted clang-format-22 clang-tidy-22 python3-venv" ;;
  *) echo "packages.sh: there is no set named $set" >&2 && exit 2 ;;
  esac
done

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu, so nothing is installed. The build needs:$wanted" >&2
  exit 0
fi

missing=
for package in $wanted; do
  dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q ' installed$' ||
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0

install="apt-get install -y --no-install-recommends$missing"
sudo=
if [ "$(id -u)" != 0 ]; then
  sudo=sudo
  if ! sudo -n true 2>/dev/null && ! { [ -t 0 ] && sudo -v 2>/dev/null; }; then
    echo "Some packages are missing. As root, run: apt-get update && $install" >&2
    exit 1
  fi
fi
echo "Installing missing packages:$missing" >&2
$sudo apt-get update -qq >&2 || echo "Some package lists could not be updated." >&2
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive $install -qq >&2
