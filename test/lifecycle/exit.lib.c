// Like a thread pool that knows nothing of OpenMP, and that ends after everything else.
#include <pthread.h>
#include <stdlib.h>

pthread_t joined_at_exit;
void (*called_at_exit)(void);

static void join(int status, void *unused) {
  if (called_at_exit)
    called_at_exit();
  if (joined_at_exit)
    pthread_join(joined_at_exit, NULL);
}

__attribute__((constructor)) static void start(void) { on_exit(join, NULL); }
