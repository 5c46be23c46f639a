tfget_library(host
  SOURCES cpu.cpp detect.cpp gpu.cpp libraries.cpp probe_cache.cpp probe.cpp python.cpp
  LINUX linux/cpu_features.cpp linux/loader_cache.cpp linux/platform.cpp
  WINDOWS windows/platform.cpp windows/python_homes.cpp
  PUBLIC tfget_diagnose tfget_choose tfget_inspect
  PRIVATE tfget_binary $<$<PLATFORM_ID:Linux>:CpuFeatures::cpu_features>)
tfget_embed(tfget_host describe_python.py)
