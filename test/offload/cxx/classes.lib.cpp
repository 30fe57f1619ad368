#include "classes.lib.h"

#include <ctime>

long Account::opened() const { return std::time(nullptr); }
