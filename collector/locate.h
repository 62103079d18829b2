// Finds CUPTI, wherever CUDA was installed from.
#ifndef COLLECTOR_LOCATE_H
#define COLLECTOR_LOCATE_H

#include "schema/error.h"

// The copy that the process has loaded, or else the first that a driver for this version of CUDA,
// as in 12080, can work with. The error says where it looked.
void *locate_cupti(int driver_version, struct error *error);

#endif
