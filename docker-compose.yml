# MySQL, a crawler on a schedule, and the search page. `--profile cluster` adds Dask.
# See docs/docker.md.
name: webbase

x-webbase: &webbase
  build: .
  init: true
  restart: unless-stopped

x-base: &base
  depends_on:
    mysql:
      condition: service_healthy
  volumes:
    - data:/data
    # The folder, since a single file would not follow an editor that replaces it.
    - ./config:/home/webbase/.config/webbase:ro

services:
  mysql:
    image: mysql:8.4
    restart: unless-stopped
    environment:
      MYSQL_DATABASE: webbase
      MYSQL_USER: webbase
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?set MYSQL_PASSWORD in .env}
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    volumes:
      - mysql:/var/lib/mysql
    healthcheck:
      # Over TCP, since the server that runs during the first set-up has only a socket.
      test:
        - CMD-SHELL
        - MYSQL_PWD="$$MYSQL_PASSWORD" mysql -h 127.0.0.1 -u webbase -e "SELECT 1" webbase
      interval: 5s
      timeout: 5s
      retries: 12
      start_period: 2m

  crawler:
    <<: [*webbase, *base]
    env_file:
      - path: secrets.env
        required: false
    environment:
      WEBBASE_DB: &db mysql://webbase@mysql/webbase
      MYSQL_PWD: ${MYSQL_PASSWORD}
      CREATE_OPTIONS: ${CREATE_OPTIONS:-}
      APPLY_OPTIONS: ${APPLY_OPTIONS:-}
      UPDATE_OPTIONS: ${UPDATE_OPTIONS:-}
      UPDATE_SECONDS: ${UPDATE_SECONDS:-3600}
    command:
      - sh
      - -fc
      - |
        # Each step runs in the background, so that the shell can pass on a signal at once.
        trap 'kill $$! 2>/dev/null; wait; exit 0' TERM INT
        step() { "$$@" & wait $$!; }
        until step crawler -create $$CREATE_OPTIONS; do step sleep 60; done
        sites=~/.config/webbase/sites.toml
        while true; do
          # A wrong file changes nothing, so the sites of the last good one are refreshed.
          if [ -e "$$sites" ]; then
            step crawler -apply "$$sites" $$APPLY_OPTIONS || echo "crawler -apply: exit $$?" >&2
          fi
          # A base with no home page yet is exit 1, which is no reason to restart.
          step crawler -update $$UPDATE_OPTIONS || echo "crawler -update: exit $$?" >&2
          step sleep "$$UPDATE_SECONDS" || exit
        done

  # Until the crawler has made the base, this ends with exit 1 and is started again.
  search:
    <<: [*webbase, *base]
    environment:
      WEBBASE_DB: *db
      MYSQL_PWD: ${MYSQL_PASSWORD}
      # Without it there is no dashboard, and only the search is served.
      WEBBASE_DASHBOARD_PASSWORD: ${DASHBOARD_PASSWORD:-}
    command: crawler -serve 0.0.0.0:8000
    ports:
      - ${SEARCH_ADDRESS:-127.0.0.1:8000}:8000

  # Dask runs any code that it is sent, so these two publish no port.
  scheduler:
    <<: *webbase
    profiles: [cluster]
    command: dask scheduler --port 8786 --no-dashboard

  worker:
    <<: *webbase
    profiles: [cluster]
    depends_on: [scheduler]
    command: dask worker tcp://scheduler:8786 --nthreads 1 --no-nanny --no-dashboard
    volumes:
      - data:/data
    deploy:
      replicas: ${WORKERS:-3}

volumes:
  mysql:
  data:
