# make CC=davit-cc [ARCH=spirv64]
ARCH = native
CFLAGS = -O3 -fopenmp --offload-arch=$(ARCH)
LDLIBS = -lm

heat: heat.c
