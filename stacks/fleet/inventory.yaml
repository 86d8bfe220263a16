# yaml-language-server: $schema=node_modules/horizon-iac/dist/schema/inventory.json
# Put your own hosts here. A hostKey is the content of that host's /etc/ssh/ssh_host_ed25519_key.pub.
version: 1

defaults:
  user: admin

hosts:
  staging:
    host: staging.example.com
    labels: [review, docs]
    canary: true
    hostKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBOnf1T8zX3ZGjX4HQJG8qom77ESLDPcwTXLEENorX1M
  review-1:
    host: review-1.example.com
    labels: [review]
    hostKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHAOeyY85nTBYVYDi0LlOL84ciQmGgbi4IoAHOgd/w6i
  docs-1:
    host: docs-1.example.com
    labels: [docs]
    hostKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBa95Uq/Nb5nG5J27ExALRPQBgT1VTbtGnTNktfrnZ8W
