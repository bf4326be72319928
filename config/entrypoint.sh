#!/bin/sh
# The image's first process. DiffMem ran as root, so its files are handed over before the server drops to its own user.
set -eu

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
