# A whole cluster on one host, to try it or to copy from. See docs/cluster.md.
#
#   echo "CLUSTER_REMOTE_TOKEN=$(openssl rand -hex 32)" >> .env
#   docker compose -f config/compose.cluster.yml up -d
name: diffmem-cluster

# Compose would otherwise look for .env beside this file.
include:
  - path: cluster-services.yml
    project_directory: ..
