// Finds CUPTI, wherever CUDA was installed from.
#ifndef COLLECTOR_LOCATE_H
#define COLLECTOR_LOCATE_H

#include "schema/error.h"

// The program being recorded, if that is not this process. Its environment is searched too.
void locate_set_program(const char *command);

// The copy that the process has loaded, or else the first that a driver for this version of CUDA,
// as in 12080, can work with. The error says where it looked.
void *locate_cupti(int driver_version, struct error *error);

#endif
