# syntax=docker/sandbox-kit:3
schemaVersion: "3"
kind: workload
displayName: Shell
description: A plain shell, with no network and no credentials
