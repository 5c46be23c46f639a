tfget_library(smoke
  SOURCES child.cpp smoke.cpp
  PUBLIC tfget_env)
tfget_embed(tfget_smoke
  smoke_cupy.py smoke_jax.py smoke_onnxruntime.py smoke_tensorflow.py smoke_torch.py tfget_smoke.py)
