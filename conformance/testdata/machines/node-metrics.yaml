facts:
  container_cpu_usage_seconds_total of the container: COUNTER {container, cpu, id,
    image, name, namespace, pod}
  container_cpu_usage_seconds_total of the node: COUNTER {cpu, id}
  container_cpu_usage_seconds_total of the pod: COUNTER {cpu, id, namespace, pod}
  container_last_seen of the container: GAUGE {container, id, image, name, namespace,
    pod}
  container_last_seen of the node: GAUGE {id}
  container_last_seen of the pod: GAUGE {id, namespace, pod}
  container_memory_cache of the container: GAUGE {container, id, image, name, namespace,
    pod}
  container_memory_cache of the node: GAUGE {id}
  container_memory_cache of the pod: GAUGE {id, namespace, pod}
  container_memory_rss of the container: GAUGE {container, id, image, name, namespace,
    pod}
  container_memory_rss of the node: GAUGE {id}
  container_memory_rss of the pod: GAUGE {id, namespace, pod}
  container_memory_usage_bytes of the container: GAUGE {container, id, image, name,
    namespace, pod}
  container_memory_usage_bytes of the node: GAUGE {id}
  container_memory_usage_bytes of the pod: GAUGE {id, namespace, pod}
  container_memory_working_set_bytes of the container: GAUGE {container, id, image,
    name, namespace, pod}
  container_memory_working_set_bytes of the node: GAUGE {id}
  container_memory_working_set_bytes of the pod: GAUGE {id, namespace, pod}
  container_spec_memory_limit_bytes of the container: GAUGE {container, id, image,
    name, namespace, pod} 67108864
  container_spec_memory_limit_bytes of the node: GAUGE {id}
  container_spec_memory_limit_bytes of the pod: GAUGE {id, namespace, pod} 67108864
  container_start_time_seconds of the container: GAUGE {container, id, image, name,
    namespace, pod}
  container_start_time_seconds of the node: GAUGE {id}
  container_start_time_seconds of the pod: GAUGE {id, namespace, pod}
  kubelet_node_name: GAUGE {node}, and a pod adds 0
  kubelet_pod_start_duration_seconds: HISTOGRAM {} 0.5 1 2 3 4 5 6 8 10 20 30 45 60
    120 180 240 300 360 480 600 900 1200 1800 2700 3600 +Inf, and a pod adds 2
  kubelet_pod_start_sli_duration_seconds: HISTOGRAM {} 0.5 1 2 3 4 5 6 8 10 20 30
    45 60 120 180 240 300 360 480 600 900 1200 1800 2700 3600 +Inf, and a pod adds
    1
  kubelet_pod_start_total_duration_seconds: HISTOGRAM {} 0.5 1 2 3 4 5 6 8 10 20 30
    45 60 120 180 240 300 360 480 600 900 1200 1800 2700 3600 +Inf, and a pod adds
    1
  kubelet_running_containers: GAUGE {container_state}, and a pod adds 1
  kubelet_running_pods: GAUGE {}, and a pod adds 1
  machine_cpu_cores: GAUGE {boot_id, machine_id, system_uuid}, is the capacity true
  machine_memory_bytes: GAUGE {boot_id, machine_id, system_uuid}, is the capacity
    true
runs: 3
version: 1
