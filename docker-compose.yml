# statefuld and a Redis that keeps its data. Copy .env.example to .env, and put your
# settings there; see docs/deployment.md. With no upstream set, the scripted demo answers.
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
      STATEFULD_API_KEY_FILE: # such as /config/keys
      STATEFULD_SEARCH:
      STATEFULD_SEARCH_URL:
      STATEFULD_SEARCH_KEY:
      STATEFULD_ALLOW_PRIVATE:
      STATEFULD_LOG_LEVEL:
    env_file: # the variables that key_env names
      - path: config/keys.env
        required: false
    volumes:
      # The whole folder, as a single file would go stale when an editor replaces it.
      - ./config:/config:ro
    extra_hosts: # so that a URL can name the machine that runs Docker, on Linux too
      - host.docker.internal:host-gateway
    depends_on:
      redis:
        condition: service_healthy
    healthcheck:
      # Docker gives containers the host's http_proxy, which cannot reach this address.
      test: [CMD, wget, -Y, "off", -qO-, "http://127.0.0.1:8787/readyz"]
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

  # A search service for the web_search tool. It starts only with its profile; see .env.example.
  searxng:
    image: searxng/searxng:latest # its engines follow other sites, so an old version stops working
    profiles: [search]
    restart: unless-stopped
    volumes:
      - ./config/searxng.yml:/etc/searxng/settings.yml:ro

volumes:
  redis:
