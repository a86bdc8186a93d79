FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# Naming the target keeps static linking off the procedural macros. Packed relocations make the binary smaller.
RUN target="$(uname -m)-unknown-linux-gnu" \
    && RUSTFLAGS="-C target-feature=+crt-static" cargo rustc --release --locked --target "$target" \
        --bin forkfence -- -C link-arg=-Wl,-z,pack-relative-relocs \
    && cp "target/$target/release/forkfence" /forkfence

# No USER: an Action must run as root to write the runner's files.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /forkfence /forkfence
ENTRYPOINT ["/forkfence"]
CMD ["action"]
