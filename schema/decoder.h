// Decodes and checks chunks on a thread of its own, a few ahead of their use.
#ifndef SCHEMA_DECODER_H
#define SCHEMA_DECODER_H

#include "schema/records.h"

struct decoding {
  enum record_kind kind;
  int64_t count, start_ns, crc;
  void *data;
  size_t size;
  int64_t *records; // room for them all
  bool sound;
};

// Records come out `shift_ns` earlier than they are stored. NULL without memory or threads.
struct decoder *decoder_new(const struct tables *tables, int64_t shift_ns);
// Frees those that were not taken.
void decoder_free(struct decoder *decoder);

bool decoder_has_room(const struct decoder *decoder);
// Takes over both buffers. There must be room.
void decoder_put(struct decoder *decoder, struct decoding chunk);
// Waits for the oldest. Its records are the caller's to free, and if it is sound are in the order
// of records_compare.
struct decoding decoder_take(struct decoder *decoder);

// Column by column. `kind` points to an enum record_kind.
int records_compare(const void *left, const void *right, void *kind);

#endif
