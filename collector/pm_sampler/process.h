// The main function of a PM sampler process, which serves one GPU. Because it is a separate
// process, a crash or a hang inside CUPTI harms neither the program nor the trace.
#ifndef COLLECTOR_PM_SAMPLER_PROCESS_H
#define COLLECTOR_PM_SAMPLER_PROCESS_H

// Executes commands from the socket until gpucollect shuts it down.
void pm_sampler_process_run(int socket, const char *cupti_path);

#endif
