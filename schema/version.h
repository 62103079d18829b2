// The release, and the marks by which a file is known as a trace.
#ifndef SCHEMA_VERSION_H
#define SCHEMA_VERSION_H

#define RELEASE_VERSION "0.1.0"
#define TRACE_APPLICATION_ID 0x47505554 // "GPUT"
#define TRACE_FORMAT_VERSION 3
#define EXPORT_APPLICATION_ID 0x47505558 // "GPUX"
#define PERFETTO_MARK "{\"exportedBy\":\"gpuanalyze\""

#endif
