facts:
  a pod that asks by the explicit name: Running, has the scheduler's claim true, is
    allocated 1, shows the health of 0
  a pod that asks by the implicit name: Running, has the scheduler's claim true, is
    allocated 1, shows the health of 0
runs: 3
version: 1
