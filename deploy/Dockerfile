# From the repository's root: docker build -f deploy/Dockerfile -t fleetplane .

FROM rust:1-trixie AS build
WORKDIR /build
COPY . .
RUN cargo build --release --locked --bin fleetplane

FROM debian:trixie-slim
# The certificates are for the clouds, and curl is for health checks.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 fleetplane \
    && useradd --uid 10001 --gid 10001 --create-home --home-dir /var/lib/fleetplane fleetplane
COPY --from=build /build/target/release/fleetplane /usr/local/bin/fleetplane
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/fleetplane
ENV FLEETPLANE_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["fleetplane"]
CMD ["serve"]
