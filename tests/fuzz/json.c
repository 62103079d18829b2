// Fuzzes the PyTorch importer. Whatever it accepts must be a valid trace whose records can all be
// read.
#include "analyzer/import/importers.h"
#include "tests/fuzz/fuzz.h"

static bool accept_record(void *context, enum record_kind kind, const void *record,
                          struct error *error) {
  return ((const struct span *)record)->start_ns >= 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct error error;
  bool foreign;
  struct reader *reader = import_pytorch(file_of(data, size), &foreign, &error);
  if (reader && !reader_scan(reader, ~0U, accept_record, nullptr, &error)) abort();
  reader_free(reader);
  return 0;
}
