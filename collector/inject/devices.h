// Tells the launcher about the GPUs that this process sees.
#ifndef COLLECTOR_INJECT_DEVICES_H
#define COLLECTOR_INJECT_DEVICES_H

// Acts once. It calls the driver, so cuInit must have returned.
void devices_describe(void);

#endif
