FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# .git is not copied, so the version is "(devel)" unless --build-arg VERSION=… gives one.
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /statefuld ./cmd/statefuld

# Alpine brings the CA certificates, and wget for the health check.
FROM alpine:3.22
COPY --from=build /statefuld /usr/local/bin/statefuld
RUN mkdir /data && chown 65532:65532 /data
USER 65532:65532
ENV STATEFULD_LISTEN=0.0.0.0:8787 STATEFULD_STORE=/data/state.db
EXPOSE 8787
# Docker gives containers the host's http_proxy, which cannot reach this address.
HEALTHCHECK --interval=10s --timeout=3s CMD ["wget", "-Y", "off", "-qO-", "http://127.0.0.1:8787/healthz"]
ENTRYPOINT ["statefuld"]
CMD ["serve"]
