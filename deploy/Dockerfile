ARG GO_IMAGE=golang:1.26

FROM ${GO_IMAGE} AS build
ENV CGO_ENABLED=0
WORKDIR /src
# nats-server comes first, at the version in go.mod, so that this layer outlasts changes to jetcount.
COPY go.mod go.sum ./
RUN ["go", "build", "-trimpath", "-ldflags=-s -w", "-o", "/out/", "github.com/nats-io/nats-server/v2"]
COPY . .
RUN ["go", "build", "-trimpath", "-ldflags=-s -w", "-o", "/out/", "./cmd/jetcount"]
WORKDIR /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /empty /data
COPY --from=build --chown=65532:65532 /empty /tmp
# The owner is set because a checkout's files may be readable by their owner alone.
COPY --chown=65532:65532 deploy/nats /etc/nats
COPY LICENSE /
COPY --from=build /out /usr/local/bin
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["jetcount"]
