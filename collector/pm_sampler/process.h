// The life of a sampler process, which serves one GPU. Being a process of its own, it can crash or
// hang inside CUPTI without harming the program or the trace.
#ifndef COLLECTOR_PM_SAMPLER_PROCESS_H
#define COLLECTOR_PM_SAMPLER_PROCESS_H

// Obeys commands from the socket until the launcher shuts it.
void pm_sampler_process_run(int socket, const char *cupti_path);

#endif
