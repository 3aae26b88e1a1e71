# A replicated jetcount: `docker compose up -d --wait`. Settings come from .env
# (see .env.example), and docs/operations.md says how to run it.

x-service: &service
  image: ${IMAGE:-jetcount:local}
  pull_policy: never
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: json-file, options: {max-size: 10m, max-file: "3"}}

x-health: &health
  test: [CMD, jetcount, health, --http, "127.0.0.1:8080"]
  interval: 3s
  timeout: 5s
  retries: 5
  start_period: 2m

x-node: &node
  <<: *service
  entrypoint: [nats-server, --config, /etc/nats/open.conf]
  stop_grace_period: 1m
  healthcheck:
    <<: *health
    # nats-server has a /healthz too, which passes once this node's replicas have caught up.
    test: [CMD, jetcount, health, --http, "127.0.0.1:8222"]

x-connection: &connection
  JETCOUNT_SERVER: nats://nats1:4222,nats://nats2:4222,nats://nats3:4222

x-worker: &worker
  <<: *service
  # Only the page's port is published, and on loopback.
  environment:
    <<: *connection
    JETCOUNT_HTTP: ":8080"
    JETCOUNT_HTTP_INSECURE: "true"
    JETCOUNT_HTTP_TOKEN: ${HTTP_TOKEN:-}
  healthcheck: *health
  stop_grace_period: 15s
  depends_on:
    job: {condition: service_completed_successfully}

services:
  # This service alone builds the image, so the others start after it.
  nats1:
    <<: *node
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args:
        GO_IMAGE: ${GO_IMAGE:-golang:1.26}
    command: [--name, nats1]
    ports: ["127.0.0.1:${NATS1_PORT:-4222}:4222"]
    volumes: ["nats1:/data"]

  nats2:
    <<: *node
    command: [--name, nats2]
    ports: ["127.0.0.1:${NATS2_PORT:-4223}:4222"]
    volumes: ["nats2:/data"]
    depends_on: [nats1]

  nats3:
    <<: *node
    command: [--name, nats3]
    ports: ["127.0.0.1:${NATS3_PORT:-4224}:4222"]
    volumes: ["nats3:/data"]
    depends_on: [nats1]

  # Makes the default job and ends. The nodes sync every write, so trims need no delay.
  job:
    <<: *service
    restart: "no"
    command: job create default --replicas 3 --trim-delay 0 --timeout 2m ${JOB_FLAGS:-}
    environment:
      <<: *connection
      JETCOUNT_LANES: ${LANES:-4}
    depends_on:
      nats1: {condition: service_healthy}
      nats2: {condition: service_healthy}
      nats3: {condition: service_healthy}

  mapper:
    <<: *worker
    command: [mapper]
    deploy:
      replicas: ${MAPPERS:-2}

  reducer:
    <<: *worker
    command: [reducer]
    mem_limit: ${REDUCER_MEMORY:-2g}
    deploy:
      replicas: ${REDUCERS:-2}

  # A service that scales cannot publish a fixed port, so the page has its own.
  page:
    <<: *worker
    command: page ${PAGE_FLAGS:-}
    ports: ["127.0.0.1:${HTTP_PORT:-8080}:8080"]

volumes:
  nats1:
  nats2:
  nats3:
