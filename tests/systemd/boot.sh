#!/bin/sh
# usage: boot.sh BUILD PACKAGE
# Boots real systemd in a fresh container with no network, and there runs checks.sh. The container
# is this machine's own release, since the package was linked with its libraries.
set -eu
build=$1 package=$2
base=$build/systemd/base root=$build/systemd/root
nspawn='systemd-nspawn --quiet --register=no --keep-unit --console=pipe'

if [ "$(id -u)" -ne 0 ]; then
    echo "$0: booting a container needs root" >&2
    exit 1
fi

bootstrap() {
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # $(REPO_URI) is apt's syntax
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $release" | sed 1q)
    rm -rf "$base"
    debootstrap --variant=minbase --include=systemd,dbus,libpam-systemd "$release" "$base" \
        ${mirror:+"$mirror"}
    touch "$base/bootstrapped"
}

# The package's dependencies, and the monitor's.
prepare_base() {
    [ -e "$base/bootstrapped" ] || bootstrap
    $nspawn --directory "$base" --setenv DEBIAN_FRONTEND=noninteractive \
        apt-get satisfy -y --no-install-recommends "$(dpkg-deb --field "$package" Depends)" \
        libmicrohttpd12
}

# The package, and the same again as a later version.
add_packages() {
    cp "$package" "$root/test/first.deb"
    dpkg-deb --raw-extract "$package" "$root/test/later"
    sed -i 's/^Version: .*/&.1/' "$root/test/later/DEBIAN/control"
    dpkg-deb --build "$root/test/later" "$root/test/later.deb" >/dev/null
}

mkdir -p "$build/systemd"
echo "Preparing the container; the first time takes a minute or two."
prepare_base >"$base.log" 2>&1 </dev/null || { tail -n 30 "$base.log"; exit 1; }

rm -rf "$root"
trap 'rm -rf "$root"' EXIT
cp -a "$base" "$root"
mkdir "$root/test"
add_packages
cp "$build/tests/demo/monitor" "${0%/*}/checks.sh" "$root/test"
cp "${0%/*}/checks.service" "$root/etc/systemd/system"

timeout 900 sh -c "$nspawn \"\$@\"" sh --directory "$root" --private-network --boot \
    systemd.wants=checks.service >"$root.log" 2>&1 </dev/null || cat "$root.log"
cat "$root/test/report"
tail -n 1 "$root/test/report" | grep -q ' passed, 0 failed$'
