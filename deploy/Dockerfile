# From the top of the checkout: docker build -f deploy/Dockerfile -t lockbroker .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
COPY clientsdk/go clientsdk/go
COPY cmd cmd
COPY lockengine lockengine
COPY proto proto
COPY server server
ARG TARGETOS
ARG TARGETARCH
ARG VERSION=devel
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.buildVersion=$VERSION" -o lockbroker ./cmd/lockbroker

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/lockbroker /usr/local/bin/lockbroker
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 5625 5626 5627
ENTRYPOINT ["/usr/local/bin/lockbroker"]
CMD ["--help"]
