services:
  diffmem:
    build: .
    image: diffmem
    restart: unless-stopped
    env_file:
      - path: .env
        required: false
    environment:
      # Fixed inside the container, whatever .env says for running outside one.
      DATA_DIR: /data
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
