// Like a thread pool that knows nothing of OpenMP, and that ends after everything else.
#include <pthread.h>
#include <stdlib.h>

pthread_t joined_at_exit;

static void join(int status, void *unused) {
  if (joined_at_exit)
    pthread_join(joined_at_exit, NULL);
}

__attribute__((constructor)) static void start(void) { on_exit(join, NULL); }
