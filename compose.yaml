# The bot with PostgreSQL. docs/bot.md says how to make forkfence.env and forkfence.pem.
services:
  forkfence:
    build: .
    command: [serve, --listen, "0.0.0.0:3000"]
    env_file: forkfence.env
    environment:
      FORKFENCE_PRIVATE_KEY_FILE: /run/secrets/private_key
      FORKFENCE_DATABASE_URL: postgres://forkfence:${POSTGRES_PASSWORD:?choose a password}@database/forkfence
    secrets: [private_key]
    ports: ["127.0.0.1:3000:3000"]
    read_only: true
    restart: unless-stopped
    stop_grace_period: 2m
    depends_on:
      database: { condition: service_healthy }
  database:
    image: postgres:15
    environment:
      POSTGRES_USER: forkfence
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --username, forkfence]
      interval: 5s
secrets:
  private_key: { file: forkfence.pem }
volumes:
  database:
