#!/bin/sh
# The image's first process. DiffMem ran as root, so its files are handed over before the server drops to its own user.
set -eu

# The mount point of a disk that is not mounted yet is an empty folder, and memory written there is hidden once the
# disk arrives. Docker starts the container again until it has. A new ext4 disk holds lost+found.
if [ -n "${DATA_VOLUME:-}" ] && [ -z "$(ls -A "$DATA_DIR")" ]; then
  echo "diffmem: DATA_VOLUME is empty, so its disk may not be mounted." \
    "To start a new memory there, run on the host: mkdir $DATA_VOLUME/storage" >&2
  exit 1
fi

if [ "$(id -u)" = 0 ]; then
  for folder in "${STORAGE_PATH:-$DATA_DIR/storage}" "${WORKTREE_ROOT:-$DATA_DIR/worktrees}"; do
    mkdir -p "$folder"
    # A volume that refuses chown may still be writable. If it is not, the server says so.
    find -H "$folder" ! -user diffmem -exec chown -h diffmem:diffmem {} + || true
  done
  export HOME=/nonexistent
  exec setpriv --reuid diffmem --regid diffmem --clear-groups --no-new-privs diffmem "$@"
fi
exec diffmem "$@"
