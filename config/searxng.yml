# Settings for the optional SearXNG in docker-compose.yml.
use_default_settings: true
search:
  formats: [html, json] # statefuld asks for JSON, which is off by default
server:
  limiter: false # it would take statefuld for a bot
  # It signs only the links of SearXNG's own pages. Change it before you publish the port.
  secret_key: not-reachable-from-outside
