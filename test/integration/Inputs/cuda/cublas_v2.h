// What the example uses of cuBLAS, so that it builds on a machine without the toolkit.
typedef struct cublasContext *cublasHandle_t;
enum { CUBLAS_OP_N = 0 };
int cublasCreate(cublasHandle_t *) __asm__("cublasCreate_v2");
int cublasDestroy(cublasHandle_t) __asm__("cublasDestroy_v2");
int cublasSetStream(cublasHandle_t, void *) __asm__("cublasSetStream_v2");
int cublasDgemm(cublasHandle_t, int, int, int, int, int, const double *, const double *, int,
                const double *, int, const double *, double *, int) __asm__("cublasDgemm_v2");
