// Compresses byte planes into one zlib stream, and inflates such a stream. A byte plane holds the
// same byte of every value in a column, so each plane has statistics of its own: low bytes of times
// are noise, high bytes are almost all zero, and kernel ids repeat with the program's loop.
#ifndef SCHEMA_PLANES_H
#define SCHEMA_PLANES_H

#include <stddef.h>
#include <stdint.h>

// Consecutive planes in one buffer. Plane `i` ends at offset `ends[i]`, and there is at least one.
// No plane is empty.
struct planes {
  const uint8_t *bytes;
  const size_t *ends;
  size_t count;
};

// Returns a zlib stream of `*size` bytes for the caller to free, or nullptr when memory runs out.
// Unless `compress` is set, the stream holds only stored blocks.
void *planes_deflate(struct planes planes, bool compress, size_t *size);

// Inflates `data` into `bytes`. `*length` gives the room there, and is set to the length used. It
// returns false unless `data` is exactly one zlib stream that fits. Set `verified` if a checksum
// has already covered `data`, which saves computing the stream's own Adler-32.
bool planes_inflate(const void *data, size_t size, bool verified, uint8_t *bytes, size_t *length);

#endif
