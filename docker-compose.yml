services:
  diffmem:
    build: .
    image: diffmem
    restart: unless-stopped
    env_file:
      - path: .env
        required: false
        format: raw # or compose would expand a $ in a key
    environment:
      # The server takes the quotes and comments off the values of .env.
      DIFFMEM_RAW_ENVIRONMENT: "true"
      # The entry point checks that this folder is mounted.
      DATA_VOLUME: ${DATA_VOLUME:-}
      # Fixed inside the container, whatever .env says for running outside one.
      DATA_DIR: /data
      STORAGE_PATH: /data/storage
      WORKTREE_ROOT: /data/worktrees
      HF_HUB_CACHE: /opt/huggingface/hub
      HOST: 0.0.0.0
      PORT: "8000"
    ports:
      # Loopback unless PUBLISH_ON says otherwise. Set API_KEY before opening it.
      - "${PUBLISH_ON:-127.0.0.1}:${PORT:-8000}:8000"
    volumes:
      # DATA_VOLUME names a folder of the host to use instead.
      - ${DATA_VOLUME:-data}:/data
    logging:
      driver: local # rotates by itself

volumes:
  data:
