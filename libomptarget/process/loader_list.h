// Walks the dynamic loader's list of objects, and keeps `fork` from happening meanwhile: glibc
// leaves the list locked in such a child, which would then hang in dlopen.
#pragma once

#include <link.h>

namespace davit::loader_list {

/// As dl_iterate_phdr.
void walk(int (*visit)(dl_phdr_info *, size_t, void *), void *argument);

void before_fork();
void after_fork_in_parent();
void after_fork_in_child();

} // namespace davit::loader_list
