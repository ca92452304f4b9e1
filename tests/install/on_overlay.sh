#!/usr/bin/env bash
# Runs a command, as root, where whatever it does to /usr, /etc and /var is lost when it ends.
#
#   on_overlay.sh COMMAND [ARGUMENTS]
set -euo pipefail
[[ -n ${ON_OVERLAY:-} ]] || ON_OVERLAY=yes exec unshare --mount --propagation private "$0" "$@"

# This also hides the machine's systemd from a package's scripts.
mount -t tmpfs tmpfs /run
for directory in usr etc var; do
  changes=/run/overlay/$directory
  mkdir -p "$changes/upper" "$changes/work"
  mount -t overlay overlay -o "lowerdir=/$directory,upperdir=$changes/upper,workdir=$changes/work" "/$directory"
done
exec "$@"
