# shellcheck shell=bash
# Installs the Debian packages that are missing, and never removes one. Sourced by ./run.

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "This needs root, and there is no sudo. As root, run: $*" >&2
    return 1
  fi
}

apt_get() { as_root env DEBIAN_FRONTEND=noninteractive apt-get -q "$@"; }

update_package_lists() {
  [[ -z ${package_lists_updated:-} ]] || return 0
  # One unreachable source must not stop us. If it matters, the installation fails and says so.
  apt_get update >/dev/null || true
  package_lists_updated=yes
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. The build needs the equivalents of: $*" >&2
    return 0
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '(${db:Status-Status})' "$package" 2>/dev/null) == *"(installed)"* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing: ${missing[*]}"
  update_package_lists
  apt_get install -y --no-install-recommends --no-remove "${missing[@]}" >/dev/null
}

# Asks CMake, so that whatever it would find counts: a package, CMAKE_PREFIX_PATH or Boost_ROOT.
has_recent_boost() {
  local probe status=0
  probe=$(mktemp -d)
  printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(probe CXX)' \
    'find_package(Boost 1.81 CONFIG REQUIRED)' >"$probe/CMakeLists.txt"
  cmake -S "$probe" -B "$probe/build" -G Ninja >/dev/null 2>&1 || status=$?
  rm -rf "$probe"
  return "$status"
}

# provide_boost DIRECTORY: makes Boost 1.81 or later visible to CMake.
# Debian's package of it conflicts with the default Boost. Where that is installed, the package is unpacked
# into DIRECTORY instead, which is enough since Roost uses only its headers.
provide_boost() {
  local private=$1 package=libboost1.81-dev
  [[ ! -d $private/usr ]] || export CMAKE_PREFIX_PATH=$private/usr${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
  if has_recent_boost; then return 0; fi
  command -v apt-get >/dev/null || { echo "Roost needs Boost 1.81 or later." >&2; return 1; }
  update_package_lists
  if apt-get install --simulate --no-install-recommends --no-remove "$package" >/dev/null 2>&1; then
    install_packages "$package"
    return
  fi
  echo "Unpacking $package into $private, since installing it would remove other packages"
  mkdir -p "$private"
  (cd "$private" && apt-get -qq -o APT::Sandbox::User=root download "$package" && dpkg-deb -x "$package"_*.deb . && rm "$package"_*.deb)
  export CMAKE_PREFIX_PATH=$private/usr${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
}
