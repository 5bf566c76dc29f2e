FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# The built-in policies are committed in compiled form, so this needs no wasm target.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --package paddock \
    && scripts/image-root target/release/paddock /image \
    && install -D -m 644 LICENSE /image/usr/share/doc/paddock/LICENSE

# The binary, its libraries and CA certificates: no shell and no package manager.
FROM scratch
LABEL org.opencontainers.image.title="Paddock" \
      org.opencontainers.image.description="Runs GitHub Actions runners on Kubernetes" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /image/ /
# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/paddock"]
CMD ["run"]
