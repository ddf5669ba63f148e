FROM docker.io/library/node:24-bookworm
ARG VERSION
RUN npm install --global --no-audit --no-fund "@anthropic-ai/claude-code@$VERSION" && npm cache clean --force
ENV DISABLE_AUTOUPDATER=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
COPY entrypoint /entrypoint
ENTRYPOINT ["/bin/sh", "/entrypoint"]
