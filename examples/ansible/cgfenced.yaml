# Becomes /etc/cgfence/cgfenced.yaml. Fill in the commented lines as docs/fleet.md describes.
version: 1
# bundle:
#   url: https://policy.example.org/bundle.yaml
#   keys: [THE SECOND LINE OF minisign.pub]
metrics: true
sinks:
  - {type: journald}
  # - {type: syslog, url: "tls://logs.example.org:6514"}
