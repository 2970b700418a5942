# NVIDIA, AMD and Intel GPUs for computing. This exposes their kernel drivers to the sandbox.
# Not tested on real hardware.
version: 1

files:
  read:
    - {path: /dev, except: /dev/*}
    - {path: /dev/dri, except: /dev/dri/*}
  write:
    - /dev/nvidia*
    - /dev/kfd
    - /dev/dri/renderD*

env:
  # Compiled kernels are code, so they are not shared with what runs outside.
  set:
    CUDA_CACHE_PATH: ${tmp}/cuda
    MESA_SHADER_CACHE_DIR: ${tmp}/mesa
    TRITON_CACHE_DIR: ${tmp}/triton
