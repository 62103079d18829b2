// Finds processes of the program that have outlived it, and may yet start CUDA.
#ifndef COLLECTOR_STRAYS_H
#define COLLECTOR_STRAYS_H

#include <stdbool.h>

bool strays_remain(const char *socket_name);

#endif
