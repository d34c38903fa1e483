# UNTESTED: this file has not been run. It needs, beside it:
#   app/app.py  your application
#   .env        EXPORTGATE_MASTER_SECRET, EXPORTGATE_STORAGE_URL, the AWS_ credentials, whatever
#               app.py reads, and three passwords, each from `openssl rand -hex 24`:
#               POSTGRES_PASSWORD (the superuser's), STATE_OWNER_PASSWORD and STATE_PASSWORD
x-environment: &environment
  EXPORTGATE_STATE_URL: postgresql://exportgate:${STATE_PASSWORD:?}@postgres/exportgate
  EXPORTGATE_BROKER_URL: redis://redis
  # `env_file` would otherwise give the service the passwords of the stronger roles.
  POSTGRES_PASSWORD: ""
  STATE_OWNER_PASSWORD: ""

x-exportgate: &exportgate
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: .env
  environment: *environment
  volumes: [./app:/app:ro]
  stop_grace_period: 30s
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  api:
    <<: *exportgate
    ports: ["127.0.0.1:8000:8000"]
    volumes: [./app:/app:ro, audit:/data]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
  worker:
    <<: *exportgate
    command: [worker, app.py]
  migrate:
    <<: *exportgate
    command: [migrate, --grant-to, exportgate]
    environment:
      <<: *environment
      EXPORTGATE_STATE_URL: postgresql://exportgate_owner:${STATE_OWNER_PASSWORD:?}@postgres/exportgate
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      STATE_OWNER_PASSWORD: ${STATE_OWNER_PASSWORD:?}
      STATE_PASSWORD: ${STATE_PASSWORD:?}
    volumes:
      - state:/var/lib/postgresql/data
      - ./roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, exportgate]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  audit:
  state:
