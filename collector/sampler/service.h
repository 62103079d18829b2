// The life of a sampler process, which serves one GPU. Being a process of its own, it can crash or
// hang inside CUPTI without harming the program or the trace.
#ifndef SAMPLER_SERVICE_H
#define SAMPLER_SERVICE_H

// Obeys commands from the socket until the launcher shuts it.
void service_run(int socket, const char *cupti_path);

#endif
