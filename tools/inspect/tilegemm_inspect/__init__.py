"""Says what the CUDA compiler did with the kernels in a binary."""
