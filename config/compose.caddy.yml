# Adds TLS: docker compose -f docker-compose.yml -f config/compose.caddy.yml up -d
services:
  diffmem:
    environment:
      # It is open to the internet now, so it must not start without a key.
      REQUIRE_AUTH: "true"

  caddy:
    image: caddy:2
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN:?set DOMAIN in .env to the name that points at this server}
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./config/Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
    logging:
      driver: local

volumes:
  caddy:
