# henka with a whole monitoring stack around it: `docker compose up --build`, then open http://localhost:3000.
# Ports are published on loopback only, and reading needs no password.
name: henka

services:
  henka:
    build: &image
      context: .
      dockerfile: docker/Dockerfile
    environment:
      HENKA_NO_TOKEN: "true"
      HENKA_STORE: redis://redis:6379
      HENKA_CONFIG: /etc/henka/henka.yaml
    volumes:
      - ./docker/henka.yaml:/etc/henka/henka.yaml:ro
    ports:
      - 127.0.0.1:8470:8470
    depends_on:
      redis: {condition: service_healthy}
    stop_grace_period: 30s # henka gives the requests in hand 20 s.
    restart: unless-stopped

  # Each write is on disk before it is answered. Allow 32 KB of memory a stream.
  redis:
    image: redis:7.4-alpine
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction, --save, ""]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      start_period: 5m
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./docker/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    volumes:
      - ./docker/alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager
    ports:
      - 127.0.0.1:9093:9093
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.6.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
    volumes:
      - ./docker/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./docker/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000
    restart: unless-stopped

  # Real series for Prometheus to scrape and send on to henka.
  node-exporter:
    image: prom/node-exporter:v1.9.1
    restart: unless-stopped

  # A simulated fleet with faults in it. Remove this service once your own data flows.
  demo:
    build: *image
    command: [demo, --server, "http://henka:8470"]
    healthcheck: {disable: true}
    depends_on:
      henka: {condition: service_healthy}
    restart: unless-stopped

volumes:
  redis:
  prometheus:
  alertmanager:
  grafana:
