int cudaSetDevice(int);
