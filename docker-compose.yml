# Fleetplane on one machine. It needs POSTGRES_PASSWORD and FLEETPLANE_KEY, which have no defaults: docs/operations.md
# shows how to make them. `--profile sandbox` adds the simulated clouds.
name: fleetplane

x-process: &process
  # Each service builds its own image, and all but the first come from the build cache.
  build: {context: ., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *process
  environment:
    DATABASE_URL: postgres://fleetplane@postgres:5432/fleetplane
    # Apart from the URL, where some characters would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env; see docs/operations.md}
    FLEETPLANE_KEY: ${FLEETPLANE_KEY:?set it in .env; see docs/operations.md}
    FLEETPLANE_LISTEN: 0.0.0.0:8080
    FLEETPLANE_METRICS_LISTEN: 0.0.0.0:9090
    FLEETPLANE_LOG_FORMAT: json
  depends_on:
    postgres: {condition: service_healthy}
  healthcheck:
    test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8080/readyz"]
    interval: 5s
    timeout: 3s
    start_period: 30s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: fleetplane
      POSTGRES_DB: fleetplane
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env; see docs/operations.md}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the socket also answers while the image is still setting the database up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fleetplane]
      interval: 2s
      retries: 30

  api:
    <<: *server
    command: [serve, --role, api]
    # Plain HTTP, so on loopback unless FLEETPLANE_PUBLISH says otherwise. Put a TLS proxy in front.
    ports: ["${FLEETPLANE_PUBLISH:-127.0.0.1:8080}:8080"]

  worker:
    <<: *server
    command: [serve, --role, worker]

  sandbox:
    <<: *process
    profiles: [sandbox]
    # Not published: its control paths ask for no credentials.
    command: [sandbox, --listen, "0.0.0.0:8443", --data-dir, /var/lib/fleetplane/sandbox]
    volumes: ["sandbox:/var/lib/fleetplane"]

volumes:
  postgres:
  sandbox:
