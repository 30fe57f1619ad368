#include "Inputs/phases.h"
