# tingchao on one machine: Kafka, Elasticsearch, Kibana and each role. See docs/cluster.md.
# Put ELASTIC_PASSWORD, KIBANA_PASSWORD and DASHBOARD_PASSWORD in .env, and tingchao.toml in config/.
name: tingchao

x-service: &service
  restart: unless-stopped
  logging:
    driver: local # rotates, where the default grows without limit

x-settings: &settings
  TINGCHAO_KAFKA__BOOTSTRAP_SERVERS: kafka:9092
  TINGCHAO_ELASTICSEARCH__URL: http://elasticsearch:9200
  TINGCHAO_ELASTICSEARCH__USERNAME: elastic
  TINGCHAO_ELASTICSEARCH__PASSWORD: &elastic-password ${ELASTIC_PASSWORD:?set it in .env}
  TINGCHAO_METRICS__HOST: 0.0.0.0 # not published, so only this file's network reaches it
  TINGCHAO_METRICS__PORT: "9464"

x-role: &role
  <<: *service
  build:
    context: .
    dockerfile: ops/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s # a role gives itself 30 s to finish its batches
  environment: *settings
  volumes:
    - ./config:/etc/tingchao:ro
    - cache:/home/tingchao/.cache
  depends_on:
    setup: { condition: service_completed_successfully }
  healthcheck: &role-health
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz')"]
    interval: 30s
    timeout: 10s
    start_period: 60s

x-server-health: &server-health
  interval: 15s
  timeout: 15s
  retries: 8
  start_period: 180s

services:
  kafka:
    <<: *service
    image: apache/kafka:4.3.1
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1" # with no replica, only the disk outlasts a power cut
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *server-health
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]

  elasticsearch:
    <<: *service
    image: &elasticsearch docker.elastic.co/elasticsearch/elasticsearch:9.5.6
    environment:
      ELASTIC_PASSWORD: *elastic-password
      ES_JAVA_OPTS: -Xms${ELASTIC_HEAP:-2g} -Xmx${ELASTIC_HEAP:-2g}
      discovery.type: single-node
      xpack.security.enabled: "true"
      xpack.security.http.ssl.enabled: "false" # the port is not published
    volumes: ["elasticsearch:/usr/share/elasticsearch/data"]
    healthcheck:
      <<: *server-health
      test:
        - CMD-SHELL
        - curl -fsS -u "elastic:$$ELASTIC_PASSWORD" 'http://localhost:9200/_cluster/health?wait_for_status=yellow'

  # Kibana refuses to run as `elastic`, and its own account has no password until it is given one.
  kibana-account:
    image: *elasticsearch
    restart: on-failure:5
    environment:
      ELASTIC_PASSWORD: *elastic-password
      KIBANA_PASSWORD: &kibana-password ${KIBANA_PASSWORD:?set it in .env}
    entrypoint: [sh, -c]
    command:
      - >-
        curl -fsS -u "elastic:$$ELASTIC_PASSWORD" -H 'Content-Type: application/json'
        -d "{\"password\": \"$$KIBANA_PASSWORD\"}"
        http://elasticsearch:9200/_security/user/kibana_system/_password
    depends_on:
      elasticsearch: { condition: service_healthy }

  kibana:
    <<: *service
    image: docker.elastic.co/kibana/kibana:9.5.6
    environment:
      ELASTICSEARCH_HOSTS: http://elasticsearch:9200
      ELASTICSEARCH_USERNAME: kibana_system
      ELASTICSEARCH_PASSWORD: *kibana-password
      TELEMETRY_OPTIN: "false"
    ports: ["127.0.0.1:5601:5601"]
    depends_on:
      kibana-account: { condition: service_completed_successfully }
    healthcheck:
      <<: *server-health
      test: [CMD, curl, -fsS, "http://localhost:5601/api/status"]

  setup: &setup
    <<: *role
    command: [setup]
    restart: on-failure:5
    healthcheck: { disable: true }
    depends_on:
      kafka: { condition: service_healthy }
      elasticsearch: { condition: service_healthy }

  # Apart from `setup`, so that posts flow whatever becomes of Kibana.
  setup-kibana:
    <<: *setup
    environment:
      <<: *settings
      TINGCHAO_KIBANA__URL: http://kibana:5601
      TINGCHAO_KIBANA__USERNAME: elastic
      TINGCHAO_KIBANA__PASSWORD: *elastic-password
    depends_on:
      setup: { condition: service_completed_successfully }
      kibana: { condition: service_healthy }

  worker:
    <<: *role
    command: [worker]
    deploy:
      replicas: ${WORKERS:-1}

  worker-gpu:
    <<: *role
    profiles: [gpu]
    command: [worker]
    build:
      context: .
      dockerfile: ops/Dockerfile
      args: { EXTRAS: "[torch]" }
    environment:
      <<: *settings
      TINGCHAO_MODEL__BACKEND: torch
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  crawl:
    <<: *role
    command: [crawl]
    env_file:
      - { path: config/crawl.env, required: false } # the secrets that sources name with `env`

  alerts:
    <<: *role
    command: [alerts, run]

  dashboard:
    <<: *role
    command: [dashboard]
    environment:
      <<: *settings
      TINGCHAO_DASHBOARD__HOST: 0.0.0.0
      TINGCHAO_DASHBOARD__PASSWORD: ${DASHBOARD_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *role-health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]

volumes:
  kafka:
  elasticsearch:
  cache:
