# shellcheck shell=bash
# Makes other systems' root folders under $roots, and keeps them for the next run.
# shellcheck disable=SC2154 # test/systems/check sets `roots`.

machine=$(uname -m)

# conda_prefix FOLDER PACKAGE…
conda_prefix() (
  # Several systems may want the same one at once.
  exec 9>"$roots/conda.lock" && flock 9
  [[ ! -e $roots/$1/complete ]] || return 0
  "$conda" create -y -q -p "$roots/$1" --override-channels -c conda-forge "${@:2}"
  touch "$roots/$1/complete"
)

# debian_root ROOT SUITE PACKAGE…
debian_root() {
  local packages=${*:3}
  # This machine's options say how to trust the archive, and perhaps how to reach it.
  mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io \
    --aptopt="$(apt-config dump --format '%f "%v";%n' | grep -E '^Acquire::(Check|https?::)' || true)" \
    ${packages:+--include="$packages"} "$2" "$1" http://deb.debian.org/debian
}

# glibc_root ROOT VERSION: the libraries of an enterprise Linux, with a shell and its utilities.
glibc_root() {
  conda_prefix "sysroot-$2" "sysroot_linux-64=$2"
  conda_prefix utilities bash coreutils diffutils findutils gawk grep gzip sed tar xz
  cp -a "$roots/sysroot-$2/$machine-conda-linux-gnu/sysroot" "$1"
  rm -r "$1/usr/include"
  ln -sf "$roots"/utilities/bin/* "$1/usr/bin"
  ln -s usr/bin "$1/bin" && ln -sf bash "$1/bin/sh"
}

# make_root ROOT SYSTEM
make_root() {
  [[ ! -e $1/complete ]] || return 0
  rm -rf "$1"
  case $2 in
  glibc-*) glibc_root "$1" "${2#glibc-}" ;;
  debian-11) debian_root "$1" bullseye ;;
  debian-13) debian_root "$1" trixie python3 llvm-22-tools ocl-icd-opencl-dev ;;
  debian-unstable)
    # What the short form builds with. tools/setup takes the Clang that it finds.
    debian_root "$1" sid python3 cmake ninja-build {clang,clang-tools,lld}-23 llvm-23-tools \
      {llvm,libomp,liboffload,libclang}-23-dev libclang-cpp23-dev ocl-icd-opencl-dev spirv-headers \
      libabsl-dev libxxhash-dev nlohmann-json3-dev libmsgpack-cxx-dev
    ;;
  esac
  mkdir -p "$1"/{etc/ssl/certs,usr/local/bin,home/user,root} && install -d -m 1777 "$1/tmp"
  echo user:x:1000:1000::/home/user:/bin/bash >>"$1/etc/passwd"
  chown 1000:1000 "$1/home/user"
  cp /etc/{hosts,resolv.conf} "$1/etc"
  cp "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$1/etc/ssl/certs/ca-certificates.crt"
  cp "$conda" "$1/usr/local/bin"
  touch "$1/complete"
}
