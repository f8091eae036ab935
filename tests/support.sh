# What the shell scripts of the test suites share.

# All that they start is on loopback.
export no_proxy=127.0.0.1,localhost,${no_proxy:-${NO_PROXY:-}}

# need PROGRAM [PACKAGE]: installs the Debian package unless the program is there.
need() {
  if command -v "$1" >/dev/null; then return; fi
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -q
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy "${2:-$1}"
}

# wait_for PID LOG CONDITION...: fails with the log if the process ends first, or two minutes pass.
wait_for() {
  local deadline=$((SECONDS + 120))
  until "${@:3}"; do
    if ! kill -0 "$1" || ((SECONDS > deadline)); then
      cat "$2"
      return 1
    fi
    sleep 0.1
  done
}
