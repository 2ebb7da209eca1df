x-server: &server
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # `unless-stopped` would stop restarting after a `docker compose kill -s HUP`.
  restart: always
  # A little over --drain-seconds plus --shutdown-seconds.
  stop_grace_period: 30s
  volumes:
    - ${QESERVE_BUNDLES:-./bundles}:/bundles:ro
    - /tmp
  # Passed on from the shell or from .env, where they are set.
  environment:
    QESERVE_MODEL:
    QESERVE_API_KEY:
    QESERVE_WORKERS:
    QESERVE_CORS_ORIGIN:
    QESERVE_ROOT_PATH:
    QESERVE_OTLP_ENDPOINT:

services:
  qeserve:
    <<: *server
    image: qeserve:cpu
    build: { context: ., target: cpu }
    ports: ["127.0.0.1:8000:8000"]

  gpu:
    <<: *server
    profiles: [gpu]
    image: qeserve:gpu
    build: { context: ., target: gpu }
    ports: ["127.0.0.1:8001:8000"]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

  export:
    profiles: [export]
    image: qeserve:export
    build: { context: ., target: export }
    network_mode: none
    volumes:
      - ${QESERVE_BUNDLES:-./bundles}:/bundles
