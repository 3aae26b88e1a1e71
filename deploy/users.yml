# Adds passwords to docker-compose.yml. .env.example says how to turn it on.

x-node: &node
  entrypoint: [nats-server, --config, /etc/nats/users.conf]
  # nats-server parses a variable's value, so the inner quotes keep it a string.
  environment:
    WORKER_PASSWORD: "'${WORKER_PASSWORD:?set it in .env}'"
    PUBLISH_PASSWORD: "'${PUBLISH_PASSWORD:?set it in .env}'"
    QUERY_PASSWORD: "'${QUERY_PASSWORD:?set it in .env}'"
    ROUTE_PASSWORD: "'${ROUTE_PASSWORD:?set it in .env}'"
    ROUTES: >-
      ['nats://route:${ROUTE_PASSWORD}@nats1:6222',
      'nats://route:${ROUTE_PASSWORD}@nats2:6222',
      'nats://route:${ROUTE_PASSWORD}@nats3:6222']

x-worker: &worker
  environment:
    JETCOUNT_USER: worker
    JETCOUNT_PASSWORD: ${WORKER_PASSWORD}

services:
  nats1: *node
  nats2: *node
  nats3: *node
  job: *worker
  mapper: *worker
  reducer: *worker
  page: *worker
