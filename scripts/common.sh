# Set-up shared by `demo` and `test`. Sourced; sets $root, the checkout.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=${PYTHON:-python3}

if [ "$(uname -sm)" = "Linux x86_64" ]; then
  # ROS comes from PyPI here, and must not mix with a distribution that this shell has sourced.
  unset ROS_DISTRO AMENT_PREFIX_PATH COLCON_PREFIX_PATH CMAKE_PREFIX_PATH PYTHONPATH RMW_IMPLEMENTATION
  unset FASTRTPS_DEFAULT_PROFILES_FILE FASTDDS_DEFAULT_PROFILES_FILE ROS_DISCOVERY_SERVER _ROS_WHEELS_BOOTSTRAP_COMPLETE
  [[ ${LD_LIBRARY_PATH:-} != *"/opt/ros/"* ]] || unset LD_LIBRARY_PATH
fi

apt_install() {
  command -v apt-get >/dev/null || { echo "Please install the equivalent of these Debian packages: $*" >&2; return 1; }
  local sudo=()
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  echo "Installing $* with apt."
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# install VENV EXTRAS: an editable install, made again only when the dependencies or the interfaces have changed.
install() {
  local venv=$1 extras=$2 state
  state=$(cd "$root" && cat pyproject.toml setup.py CMakeLists.txt cmake/requirements.txt msg/* srv/* action/* | cksum)
  [ "$(cat "$venv/installed" 2>/dev/null)" = "$state" ] && return
  command -v g++ >/dev/null || apt_install g++
  "$python" -c 'import ensurepip, os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null ||
    apt_install python3-venv python3-dev
  echo "Installing into $venv, and compiling the ROS interfaces. This takes a few minutes, once."
  "$python" -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet "pip>=23"
  "$venv/bin/python" -m pip install --quiet --editable "$root[$extras]"
  echo "$state" >"$venv/installed"
}
