// Lists the copies of CUPTI on the machine, wherever CUDA was installed from.
#ifndef COLLECTOR_CUDA_FIND_CUPTI_H
#define COLLECTOR_CUDA_FIND_CUPTI_H

#include "schema/base/error.h"

// Returns true to end the search.
typedef bool find_cupti_visitor(const char *path, void *context);

// Visits each file that may be a CUPTI for this driver, whose version has the form 12080. A path
// without a folder is left for the dynamic loader to find. `command` is the program being recorded,
// whose installation is searched too. Returns true if a visit ended the search.
bool find_cupti_each(const char *command, int driver_version, find_cupti_visitor *visit,
                     void *context);

// Sets a message that says where the search looks and how to install a copy. It returns false.
bool find_cupti_report_none(int driver_version, struct error *error);

// Appends to the message the command that installs the newest CUPTI for this driver. It returns
// false.
bool find_cupti_advise_install(int driver_version, struct error *error);

#endif
