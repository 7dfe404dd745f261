FROM --platform=$BUILDPLATFORM golang:1.26.8-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG RELEASE=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.release=$RELEASE" -o /odp-kafka ./cmd/odp-kafka

# Alpine brings the public root certificates, and a wget for the health check.
FROM alpine:3.23.4
RUN adduser -D -H -u 10001 odp-kafka && mkdir /scratch && chmod 1777 /scratch
COPY --from=build /odp-kafka /usr/local/bin/odp-kafka
# A number, so that Kubernetes can tell that it is not root.
USER 10001
ENV ODP_HTTP_ADDR=0.0.0.0:9464 ODP_SCRATCH_DIR=/scratch
# Stays writable under a read-only root file system.
VOLUME /scratch
EXPOSE 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD test "$ODP_HTTP_ADDR" = off || wget -q -Y off -O /dev/null "http://127.0.0.1:${ODP_HTTP_ADDR##*:}/healthz"
ENTRYPOINT ["odp-kafka"]
CMD ["run"]
