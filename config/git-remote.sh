#!/bin/sh
# Serves FOLDER/memory.git as a cluster's remote, to those who know CLUSTER_REMOTE_TOKEN. Needs git and lighttpd.
#
#   git-remote.sh FOLDER ADDRESS PORT
set -eu
umask 077
folder=$(realpath "$1") repository=$(realpath "$1")/memory.git

git init -q --bare "$repository"
# By default git acknowledges a push before it is on the disk.
git -C "$repository" config core.fsync committed,reference

echo "x-access-token:$CLUSTER_REMOTE_TOKEN" >"$folder/users"
cat >"$folder/lighttpd.conf" <<END
server.modules = ("mod_auth", "mod_authn_file", "mod_alias", "mod_setenv", "mod_cgi")
server.document-root = "$folder"
server.bind = "$2"
server.port = $3
auth.backend = "plain"
auth.backend.plain.userfile = "$folder/users"
auth.require = ("/" => ("method" => "basic", "realm" => "git", "require" => "valid-user"))
alias.url = ("/" => "$(git --exec-path)/git-http-backend/")
cgi.assign = ("" => "")
setenv.set-environment = ("GIT_PROJECT_ROOT" => "$folder", "GIT_HTTP_EXPORT_ALL" => "1")
END

# Drops what was erased. The hour of grace keeps the objects of a push that is under way.
while sleep 3600 && kill -0 $$; do git -C "$repository" gc -q --prune=1.hour.ago || true; done &
exec lighttpd -D -f "$folder/lighttpd.conf"
