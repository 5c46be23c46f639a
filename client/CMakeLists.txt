tfget_library(client
  SOURCES
    conda/answers.cpp conda/conda.cpp conda/package.cpp
    host/cpu.cpp host/detect.cpp host/gpu.cpp host/libraries.cpp
    host/memo.cpp host/probe.cpp host/python.cpp
    install/acquire.cpp install/acquire_archive.cpp install/acquire_hashes.cpp
    install/acquire_metadata.cpp install/damage.cpp
    install/environment.cpp install/pack_transfer.cpp install/packed.cpp install/restart.cpp
    install/examine.cpp install/external.cpp install/preloads.cpp install/receipt_search.cpp install/records.cpp
    install/installer.cpp install/layout.cpp install/receipt.cpp install/sdist.cpp install/staging.cpp
    install/claims.cpp install/copier.cpp install/environment_lock.cpp install/history.cpp
    install/journal.cpp install/modules.cpp install/overlap.cpp install/owners.cpp install/undo.cpp
    install/conflict.cpp install/environment_site.cpp install/wheel_files.cpp
    install/transaction.cpp install/venv.cpp install/verify.cpp
    interpreter/finder.cpp interpreter/part_files.cpp interpreter/placed.cpp
    interpreter/provided.cpp interpreter/relocate.cpp interpreter/series.cpp interpreter/use.cpp
    resolve/explain.cpp resolve/graph.cpp resolve/install_requirement.cpp resolve/plan_checks.cpp
    resolve/planner.cpp resolve/prefetcher.cpp resolve/provider.cpp resolve/provider_refusals.cpp
    resolve/pubgrub.cpp resolve/resolution.cpp resolve/rivals.cpp
    resolve/runtimes.cpp resolve/solver.cpp resolve/sources.cpp
    runtime/catalogue.cpp runtime/conda_runtime.cpp runtime/finder.cpp runtime/hook.cpp
    runtime/library_set.cpp runtime/off_path.cpp
    smoke/child.cpp smoke/smoke.cpp
  LINUX host/linux/loader_cache.cpp host/linux/platform.cpp install/posix/scripts.cpp
  WINDOWS host/windows/platform.cpp host/windows/python_homes.cpp install/windows/scripts.cpp
  PUBLIC tfget_advice tfget_choose tfget_config tfget_inspect
  PRIVATE tfget_binary)
tfget_embed(tfget_client
  host/describe_python.py runtime/load_runtime.py runtime/runtime_sources.json
  smoke/smoke_cupy.py smoke/smoke_jax.py
  smoke/smoke_onnxruntime.py smoke/smoke_tensorflow.py smoke/smoke_torch.py smoke/tfget_smoke.py)

add_subdirectory(cache)
add_subdirectory(config)
add_subdirectory(imports)
add_subdirectory(lock)
add_subdirectory(mirror)
add_subdirectory(prefix)
add_subdirectory(sources)
add_subdirectory(cli)
