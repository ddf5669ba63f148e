# syntax=docker/sandbox-kit:3
schemaVersion: "3"
kind: workload
displayName: Claude Code
args:
  version:
    default: "2.1.358"
    buildArg: VERSION
capabilities:
  - type: com.docker.sandbox/network-policy@1
    config:
      runtime:
        allow:
          - api.anthropic.com:443
          - claude.ai:443
          - platform.claude.com:443
          - github.com:443
          - codeload.github.com:443
          - "*.githubusercontent.com:443"
          - registry.npmjs.org:443
          - pypi.org:443
          - files.pythonhosted.org:443
  - type: com.docker.sandbox/credential@1
    optional: true
    config:
      service: anthropic
      phase: runtime
      apiKey:
        name: ANTHROPIC_API_KEY
        proxyManaged: true
        inject:
          - domain: api.anthropic.com
            header: x-api-key
            format: "%s"
