#!/bin/sh
# Stores a chat, recalls from it, and takes it back. It needs a running server with no key.
set -eu
memory="${DIFFMEM_URL:-http://localhost:8000}/memory/example"
session="tour-$(date +%s)-$$"

call() {
  printf '\n\n# %s\n' "$1"
  shift
  curl --silent --show-error --fail-with-body "$@"
}

call "Create the user" -X PUT "$memory"
call "Store a conversation" "$memory/process-and-commit" -d '{
  "session_id": "'"$session"'",
  "messages": [{"role": "user", "content": "I bought an orange kayak yesterday."}]
}'
call "State a fact" "$memory/facts" -d '{"content": "Lives in Bath"}'
call "Recall" "$memory/retrieve" -d '{"query": "What colour is my kayak?"}'
call "Take the conversation back" "$memory/undo" -d '{"session_id": "'"$session"'"}'
call "Recall again" "$memory/retrieve" -d '{"query": "What colour is my kayak?"}'
echo
