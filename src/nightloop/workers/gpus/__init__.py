"""Finding NVIDIA GPUs, claiming them, and letting a cell reach them."""
