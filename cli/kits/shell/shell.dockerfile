FROM docker.io/library/debian:bookworm-slim
ENTRYPOINT ["/bin/sh"]
