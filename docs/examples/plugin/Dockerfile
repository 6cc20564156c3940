# The build context is a folder that holds the static tender binary. Without a BASE, the image has no CA certificates.
ARG BASE=scratch
FROM ${BASE}
COPY tender /tender
USER 65532:65532
ENTRYPOINT ["/tender"]
