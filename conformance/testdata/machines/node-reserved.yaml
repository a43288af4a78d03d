facts:
  a pod that asks for all CPUs: Failed OutOfcpu
  capacity less allocatable, of cpu: 500m
  capacity less allocatable, of memory: 500Mi
  capacity less allocatable, of pods: "0"
runs: 3
version: 1
