# The manifest without our own version, which changes with every release.
FROM rust:1.95-bookworm AS manifest
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
RUN sed -i '/^name = "diffmem"$/{n;s/^version = .*/version = "0.0.0"/}' Cargo.toml Cargo.lock

# The dependencies have a layer of their own, which an upgrade keeps unless it changes them.
FROM rust:1.95-bookworm AS dependencies
WORKDIR /src
COPY --from=manifest /src/Cargo.toml /src/Cargo.lock ./
RUN mkdir src && echo '//! Empty.' >src/lib.rs \
    && cargo build --release --locked --features cluster \
    && rm -r src

FROM dependencies AS build
COPY Cargo.toml Cargo.lock ./
COPY src src
COPY ontologies ontologies
COPY config/snapshot_schema.json config/
RUN cargo build --release --locked --features cluster

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home diffmem \
    && install -d -o diffmem -g diffmem /data
COPY --from=build /src/target/release/diffmem /usr/local/bin/diffmem
COPY config/entrypoint.sh /usr/local/bin/entrypoint
ENV HF_HOME=/opt/huggingface
# The image carries the embedding model. The server may add another beside it.
RUN diffmem download-model && chown -R diffmem:diffmem "$HF_HOME"
ENV DATA_DIR=/data HOST=0.0.0.0 PORT=8000
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=5s --start-period=5m CMD curl -fsS "http://127.0.0.1:${PORT}/health" || exit 1
# It starts as root only to take over a volume, and runs the server as diffmem.
ENTRYPOINT ["sh", "/usr/local/bin/entrypoint"]
