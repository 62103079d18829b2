// The release number, the trace format's number, and the marks that identify our files.
#ifndef SCHEMA_VERSION_H
#define SCHEMA_VERSION_H

#define RELEASE_VERSION "0.1.0"

// A reader refuses a newer format, so raise this number only for a change that an older reader
// would misread or reject: a new column, a new enum value in a column, or a new meaning. A new
// record kind or a new table keeps the number, because readers skip those that they do not know.
#define TRACE_FORMAT_VERSION 4
// Every release reads all formats from this one up to its own.
#define TRACE_FIRST_RELEASED_FORMAT 3

// SQLite's application_id of a trace and of an export, and the first bytes of a Perfetto export.
#define TRACE_APPLICATION_ID 0x47505554  // "GPUT"
#define EXPORT_APPLICATION_ID 0x47505558 // "GPUX"
#define PERFETTO_MARK "{\"exportedBy\":\"gpuanalyze\""

#endif
