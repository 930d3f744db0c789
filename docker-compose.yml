# MySQL, and one process that crawls and serves the search. `--profile cluster` adds Dask.
# See docs/docker.md.
name: webbase

x-webbase: &webbase
  build: .
  init: true
  restart: unless-stopped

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
    <<: *webbase
    depends_on:
      mysql:
        condition: service_healthy
    volumes:
      - data:/data
      # The folder, since a single file would not follow an editor that replaces it.
      - ./config:/home/webbase/.config/webbase:ro
    env_file:
      - path: secrets.env
        required: false
    environment:
      WEBBASE_DB: mysql://webbase@mysql/webbase
      MYSQL_PWD: ${MYSQL_PASSWORD}
      CREATE_OPTIONS: ${CREATE_OPTIONS:-}
      APPLY_OPTIONS: ${APPLY_OPTIONS:-}
      UPDATE_OPTIONS: ${UPDATE_OPTIONS:-}
      # Without it there is no dashboard, and only the search is served.
      WEBBASE_DASHBOARD_PASSWORD: ${DASHBOARD_PASSWORD:-}
    command:
      - sh
      - -fc
      - >-
        crawler -create $$CREATE_OPTIONS &&
        exec crawler -update -forever $$UPDATE_OPTIONS
        -apply ~/.config/webbase/sites.toml $$APPLY_OPTIONS -serve 0.0.0.0:8000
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
