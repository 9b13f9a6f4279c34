%YAML 1.1
---
# Suricata only reads a file here. It opens no socket, and writes nothing but its statistics.

unix-command:
  enabled: no

vars:
  address-groups:
    HOME_NET: any
    EXTERNAL_NET: any
    HTTP_SERVERS: any
    SQL_SERVERS: any
    SMTP_SERVERS: any
    DNS_SERVERS: any
    TELNET_SERVERS: any
    AIM_SERVERS: any
    DNP3_SERVER: any
    DNP3_CLIENT: any
  port-groups:
    HTTP_PORTS: "80"
    SHELLCODE_PORTS: "!80"
    ORACLE_PORTS: "1521"
    SSH_PORTS: "22"
    DNP3_PORTS: "20000"

# Captures that are taken on the sender have wrong checksums.
pcap-file:
  checksum-checks: no
stream:
  checksum-validation: no

runmode: autofp
threading:
  set-cpu-affinity: yes
  cpu-affinity:
    - worker-cpu-set:
        cpu: [all]
        mode: balanced
        threads: 1

stats:
  enabled: yes
  interval: 3600

outputs:
  - eve-log:
      enabled: yes
      filetype: regular
      filename: eve.json
      types:
        - stats:
            totals: yes

logging:
  default-log-level: notice
  outputs:
    - console:
        enabled: yes
