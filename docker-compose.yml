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
      - data:/data

volumes:
  data:
