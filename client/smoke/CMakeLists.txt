tfget_library(smoke
  SOURCES bytecode_work.cpp child.cpp dependents.cpp editable.cpp groups.cpp native_files.cpp smoke.cpp smoke_run.cpp
  PUBLIC tfget_env)
tfget_embed(tfget_smoke
  smoke_bitsandbytes.py smoke_ctranslate2.py smoke_cupy.py smoke_flash_attn.py smoke_jax.py
  smoke_kernels.py smoke_onnxruntime.py smoke_tensorflow.py smoke_torch.py smoke_torchaudio.py
  smoke_torchvision.py smoke_xformers.py tfget_bytecode.py tfget_loads.py tfget_smoke.py)
