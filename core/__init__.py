"""Signal processing and graph kernels: no threads, I/O, clock or torch."""
