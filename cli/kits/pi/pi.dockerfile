FROM docker.io/library/node:24-bookworm
ARG VERSION
RUN npm install --global --no-audit --no-fund "@earendil-works/pi-coding-agent@$VERSION" && npm cache clean --force
ENV PI_SKIP_VERSION_CHECK=1
COPY entrypoint /entrypoint
ENTRYPOINT ["/bin/sh", "/entrypoint"]
