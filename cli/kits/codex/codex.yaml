# syntax=docker/sandbox-kit:3
schemaVersion: "3"
kind: workload
displayName: Codex
args:
  version:
    default: "0.177.3"
    buildArg: VERSION
capabilities:
  - type: com.docker.sandbox/network-policy@1
    config:
      runtime:
        allow:
          - api.openai.com:443
          - auth.openai.com:443
          - chatgpt.com:443
          - github.com:443
          - codeload.github.com:443
          - "*.githubusercontent.com:443"
          - registry.npmjs.org:443
          - pypi.org:443
          - files.pythonhosted.org:443
  - type: com.docker.sandbox/credential@1
    optional: true
    config:
      service: openai
      phase: runtime
      apiKey:
        name: OPENAI_API_KEY
        proxyManaged: true
        inject:
          - domain: api.openai.com
            header: Authorization
            format: "Bearer %s"
