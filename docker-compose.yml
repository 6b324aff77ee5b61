# statefuld and a Redis that keeps its data. Set the variables in your shell, or
# in a file .env beside this one; see docs/deployment.md.
services:
  statefuld:
    build: .
    restart: unless-stopped
    ports:
      - 127.0.0.1:8787:8787
    environment:
      STATEFULD_STORE: redis://redis:6379
      STATEFULD_UPSTREAM: ${STATEFULD_UPSTREAM:-demo}
      # The container does not see this machine's clients as loopback. Each brings
      # its own key for the upstream. To hold that key here, set this to false.
      STATEFULD_ALLOW_ANY_KEY: ${STATEFULD_ALLOW_ANY_KEY:-true}
      # These are passed on only if they are set.
      STATEFULD_CONFIG: # such as /config/config.toml, in place of STATEFULD_UPSTREAM
      STATEFULD_UPSTREAM_API:
      STATEFULD_PROFILE:
      STATEFULD_UPSTREAM_KEY:
      STATEFULD_API_KEY:
    env_file: # the variables that key_env names
      - path: config/keys.env
        required: false
    volumes:
      # The whole folder, as a single file would go stale when an editor replaces it.
      - ./config:/config:ro
    depends_on:
      redis:
        condition: service_healthy
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8787/readyz"]
      interval: 10s
      timeout: 3s
    stop_grace_period: 130s # more than --drain-timeout
    read_only: true
    cap_drop: [ALL]

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      timeout: 2s
      retries: 30

volumes:
  redis:
