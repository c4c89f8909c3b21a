# `docker compose up` runs scenarios/containers.toml, one container an agent, and writes runs/.
# Generated: python -m netemu.deploy.clone > docker-compose.yml
x-node: &shared1
  image: ${NETEMU_IMAGE:-netemu:clone}
  pull_policy: never
  environment: {OPENBLAS_CORETYPE: null, OPENBLAS_L2_SIZE: null}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  dns: [127.0.0.1]
  dns_opt: ['timeout:1', 'attempts:1']
  dns_search: [.]
services:
  plan:
    <<: *shared1
    hostname: plan
    build:
      context: .
      dockerfile: nodes/Dockerfile
      args: {BASE: '${NETEMU_BASE_IMAGE:-python:3.11-slim}'}
    entrypoint: [python, -m, netemu.deploy.clone, /scenarios/containers.toml]
    user: 0:0
    cap_add: [CHOWN, DAC_OVERRIDE]
    network_mode: none
    volumes: ['./scenarios:/scenarios:ro', 'observer:/volumes/observer', 'agent-0:/volumes/agent-0', 'agent-1:/volumes/agent-1', 'agent-2:/volumes/agent-2', 'agent-3:/volumes/agent-3', 'agent-4:/volumes/agent-4',
      'agent-5:/volumes/agent-5']
    security_opt: &shared2 ['no-new-privileges:true', label=disable]
  observer:
    <<: *shared1
    hostname: observer
    command: [observe, /netemu/own.bundle, --as-owner-of, /project]
    user: 0:0
    cap_add: [DAC_OVERRIDE, SETGID, SETUID]
    working_dir: /project
    volumes: ['.:/project', 'observer:/netemu:ro']
    security_opt: *shared2
    depends_on: &shared3
      plan: {condition: service_completed_successfully}
  agent-0:
    <<: *shared1
    hostname: agent-0
    command: [node, /netemu/own.bundle]
    labels: {netemu.agent: '0'}
    depends_on: *shared3
    volumes: ['agent-0:/netemu:ro']
  agent-1:
    <<: *shared1
    hostname: agent-1
    command: [node, /netemu/own.bundle]
    labels: {netemu.agent: '1'}
    depends_on: *shared3
    volumes: ['agent-1:/netemu:ro']
  agent-2:
    <<: *shared1
    hostname: agent-2
    command: [node, /netemu/own.bundle]
    labels: {netemu.agent: '2'}
    depends_on: *shared3
    volumes: ['agent-2:/netemu:ro']
  agent-3:
    <<: *shared1
    hostname: agent-3
    command: [node, /netemu/own.bundle]
    labels: {netemu.agent: '3'}
    depends_on: *shared3
    volumes: ['agent-3:/netemu:ro']
  agent-4:
    <<: *shared1
    hostname: agent-4
    command: [node, /netemu/own.bundle]
    labels: {netemu.agent: '4'}
    depends_on: *shared3
    volumes: ['agent-4:/netemu:ro']
  agent-5:
    <<: *shared1
    hostname: agent-5
    command: [node, /netemu/own.bundle]
    labels: {netemu.agent: '5'}
    depends_on: *shared3
    volumes: ['agent-5:/netemu:ro']
networks:
  default: {internal: true}
volumes:
  observer: {}
  agent-0: {}
  agent-1: {}
  agent-2: {}
  agent-3: {}
  agent-4: {}
  agent-5: {}
