# Docker, Compose and Testcontainers, through a filter in front of your engine. Each container is
# held to the sandbox's policy, and ends with it. To pull from Docker Hub, allow registry-1.docker.io.
version: 1

network:
  sockets: ["${tmp}/docker.sock"]

env:
  set:
    DOCKER_HOST: unix://${tmp}/docker.sock
    DOCKER_CONTEXT: ""
    # Yours may hold logins to registries.
    DOCKER_CONFIG: ${state}/docker
    # BuildKit starts its steps where they cannot be held.
    DOCKER_BUILDKIT: "0"
    COMPOSE_BAKE: "false"
    TESTCONTAINERS_HOST_OVERRIDE: 127.0.0.1
    TESTCONTAINERS_RYUK_DISABLED: "true"
