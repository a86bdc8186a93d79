# The released image, made of the release's own static binaries. It runs nothing, so it needs no emulator.
FROM scratch
ARG TARGETARCH
COPY ca-certificates.crt /etc/ssl/certs/
COPY $TARGETARCH/forkfence /forkfence
ENTRYPOINT ["/forkfence"]
CMD ["action"]
