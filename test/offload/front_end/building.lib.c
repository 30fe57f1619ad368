#include "building.lib.h"

int (*other_twice(void))(int) { return twice; }
