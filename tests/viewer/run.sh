#!/usr/bin/env bash
# Runs the viewer's tests that `cargo test` leaves out.
#
#   run.sh window   the real window, under Xvfb and driven by xdotool
#   run.sh camera   the camera path, in the emulated machine of $SALIENS_SHARED/tools/with-virtual-camera
set -euo pipefail
cd "$(dirname "$0")/../.."

# Builds a test target and prints the path of its program.
program() {
  cargo test --no-run --message-format json-render-diagnostics "$@" |
    python3 -c 'import json, sys
print(*(m["executable"] for m in map(json.loads, sys.stdin) if m.get("profile", {}).get("test")))'
}

case ${1-} in
window)
  cargo test --test viewer -- --ignored window::
  ;;
camera)
  tool=$(realpath "${SALIENS_SHARED:?must name the shared folder}/tools/with-virtual-camera")
  viewer=$(program --test viewer)
  library=$(program --lib)
  # There this machine's files are read-only, and Xvfb writes to two folders.
  # nokhwa cannot open a camera that is at a fractional rate.
  [[ -d /tmp/.X11-unix ]] || mkdir -m 1777 /tmp/.X11-unix
  # shellcheck disable=SC2016
  CAMERA_TIMEOUT=900 "$tool" bash -ec '
    mount -t tmpfs xkb /var/lib/xkb
    mount -t tmpfs x11 /tmp/.X11-unix
    v4l2-ctl --set-fmt-video width=640,height=480 --set-parm 25
    "$1" --ignored camera::
    "$2" --ignored camera:: --test-threads 1' - "$library" "$viewer"
  ;;
*)
  echo "usage: $0 window|camera" >&2
  exit 2
  ;;
esac
