// `stop` on the host device. Any thread of a kernel may come to it, or many at once, and the
// program must not then wait at its exit for that kernel to end.
#include <stdbool.h>
#include <stddef.h>

void __tgt_exit_from_kernel(void);
void __real__FortranAStopStatement(int code, bool is_error, bool is_quiet);
void __real__FortranAStopStatementText(const char *text, size_t length, bool is_error,
                                       bool is_quiet);
void __real__FortranAExit(int status);

void __wrap__FortranAStopStatement(int code, bool is_error, bool is_quiet) {
  __tgt_exit_from_kernel();
  __real__FortranAStopStatement(code, is_error, is_quiet);
}

void __wrap__FortranAStopStatementText(const char *text, size_t length, bool is_error,
                                       bool is_quiet) {
  __tgt_exit_from_kernel();
  __real__FortranAStopStatementText(text, length, is_error, is_quiet);
}

void __wrap__FortranAExit(int status) {
  __tgt_exit_from_kernel();
  __real__FortranAExit(status);
}
