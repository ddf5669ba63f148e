FROM docker.io/library/node:24-bookworm
ARG VERSION
RUN npm install --global --no-audit --no-fund "@openai/codex@$VERSION" && npm cache clean --force
COPY entrypoint /entrypoint
ENTRYPOINT ["/bin/sh", "/entrypoint"]
