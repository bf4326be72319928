# The services of compose.cluster.yml. Paths count from the repository's root.
x-token: &token
  CLUSTER_REMOTE_TOKEN: ${CLUSTER_REMOTE_TOKEN:?set CLUSTER_REMOTE_TOKEN to a secret of your choice}

x-node: &node
  build: .
  restart: unless-stopped
  depends_on:
    git:
      condition: service_healthy
    temporal:
      condition: service_started
  env_file:
    - path: .env
      required: false
      format: raw # or compose would expand a $ in a key
  # /data is only a cache, so each replica keeps the volume that the image gives it.
  environment:
    <<: *token
    DIFFMEM_RAW_ENVIRONMENT: "true"
    DATA_VOLUME: ""
    DATA_DIR: /data
    STORAGE_PATH: /data/storage
    WORKTREE_ROOT: /data/worktrees
    HOST: 0.0.0.0
    PORT: "8000"
    EXECUTOR: temporal
    TEMPORAL_ADDRESS: temporal:7233
    CLUSTER_REMOTE_URL: http://git:8080/memory.git
  logging:
    driver: local

services:
  node:
    <<: *node
    scale: 2
    ports:
      - "${PUBLISH_ON:-127.0.0.1}:8000-8001:8000"

  worker:
    <<: *node
    command: worker
    healthcheck:
      disable: true # it has no port to ask

  # The development server, in memory. The nodes hand it their unfinished jobs again when it restarts.
  temporal:
    image: temporalio/temporal:1.7.2
    restart: unless-stopped
    command: server start-dev --headless --ip 0.0.0.0

  # The truth. This volume is the one to keep.
  git:
    build:
      context: config
      dockerfile_inline: |
        FROM debian:bookworm-slim
        RUN apt-get update && apt-get install -y --no-install-recommends curl git lighttpd \
            && install -d -o www-data /git
        COPY git-remote.sh /
        USER www-data
        CMD ["sh", "/git-remote.sh", "/git", "0.0.0.0", "8080"]
    restart: unless-stopped
    environment: *token
    healthcheck:
      test: curl -s localhost:8080
      interval: 5s
    volumes:
      - git:/git

volumes:
  git:
