facts:
  '1. capacity {"example.com/dongle": "4", "hugepages-64Ki": "64Mi"}': allocatable
    dongles "4", huge pages "64Mi", and 64 MiB less memory
  '2. capacity {"example.com/dongle": "2"}': allocatable dongles "2", huge pages "64Mi",
    and 64 MiB less memory
  '3. capacity {"example.com/dongle": null, "hugepages-64Ki": null}': allocatable
    dongles null, huge pages "64Mi", and 0 MiB less memory
runs: 3
version: 1
