// Chooses how to deflate each byte plane. Left to itself, zlib spends much of its time searching
// noise for matches, and makes unlike planes share one Huffman table. The choice affects only size
// and speed: any inflater reads the result.
#include "schema/planes.h"

#include "schema/base/array.h"
#include "schema/base/error.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum method { METHOD_RUNS, METHOD_MATCHES, METHOD_HUFFMAN, METHOD_STORED };

static const struct {
  int level, strategy;
} methods[] = {
    // Z_RLE would make traces 1% smaller, but zlib copies its matches at distance 1 so slowly that
    // decoding would take a third longer.
    [METHOD_RUNS] = {Z_BEST_SPEED, Z_DEFAULT_STRATEGY},
    // Higher levels and Z_FILTERED save 1 to 4%, and take up to a third longer to encode.
    [METHOD_MATCHES] = {3, Z_DEFAULT_STRATEGY},
    [METHOD_HUFFMAN] = {Z_BEST_SPEED, Z_HUFFMAN_ONLY},
    [METHOD_STORED] = {Z_NO_COMPRESSION, Z_DEFAULT_STRATEGY},
};

enum {
  // Shorter planes share a deflate block, because each block pays for a Huffman table.
  MIN_PLANE_BYTES = 256,
  // A repeated string is worth a match when its literals would cost about this many bits.
  MATCH_BITS = 20,
  // zlib's default.
  MEMORY_LEVEL = 8,
  // This is more than the header and the padding of any deflate block, or of the stream.
  BLOCK_OVERHEAD_BYTES = 64,
};

// Above this entropy for each byte, a plane is stored. Huffman coding would save less than a fifth
// of it, and a stored block inflates at the speed of memcpy.
#define NOISE_BITS 6.5

// Whether at least seven in eight words of the plane lie inside a run of one value.
static bool is_mostly_runs(const uint8_t *plane, size_t size) {
  size_t words = (size - 1) / sizeof(uint64_t), changing = 0;
  for (size_t i = 0; i < words; i++, plane += sizeof(uint64_t))
    changing += memcmp(plane, plane + 1, sizeof(uint64_t)) != 0;
  return changing <= words / 8;
}

// The bits for each byte that a Huffman code of the plane would approach.
static double entropy_bits(const uint8_t *plane, size_t size) {
  uint32_t counts[UINT8_MAX + 1] = {};
  for (size_t at = 0; at < size; at++) counts[plane[at]]++;
  double bits = 0;
  for (size_t value = 0; value < COUNT_OF(counts); value++)
    if (counts[value]) bits += counts[value] * log2((double)size / counts[value]);
  return bits / (double)size;
}

// Estimates whether a quarter of the plane's strings of `length` bytes, at most 8, occur earlier in
// it. Each slot of a small hash table remembers a tag of the last string that fell into it.
static bool often_repeats(const uint8_t *plane, size_t size, int length) {
  enum { SLOT_BITS = 12 };
  uint16_t tags[1 << SLOT_BITS] = {};
  uint64_t mask = UINT64_MAX >> (64 - 8 * length);
  size_t repeats = 0, enough = size / 4;
  for (size_t at = 0; at + sizeof(uint64_t) <= size && repeats < enough; at++) {
    uint64_t word;
    memcpy(&word, plane + at, sizeof word);
    uint64_t hash = (le64toh(word) & mask) * UINT64_C(0x9e3779b97f4a7c15);
    uint16_t *slot = &tags[hash >> (64 - SLOT_BITS)], tag = (uint16_t)(hash >> 32);
    repeats += *slot == tag;
    *slot = tag;
  }
  return repeats >= enough;
}

static enum method choose_method(const uint8_t *plane, size_t size) {
  if (is_mostly_runs(plane, size)) return METHOD_RUNS;
  double bits = entropy_bits(plane, size);
  if (often_repeats(plane, size, (int)fmin(ceil(MATCH_BITS / bits), sizeof(uint64_t))))
    return METHOD_MATCHES;
  return bits > NOISE_BITS ? METHOD_STORED : METHOD_HUFFMAN;
}

// Deflates the input up to offset `end`, and closes its block. Returns a zlib status.
static int deflate_up_to(z_stream *stream, size_t end, enum method method, int flush) {
  int status = deflateParams(stream, methods[method].level, methods[method].strategy);
  stream->avail_in = (uInt)(end - stream->total_in);
  return status ?: deflate(stream, flush);
}

// Gives each plane a block of its own, except that neighbouring planes of runs share one.
static int deflate_each(z_stream *stream, struct planes planes) {
  enum method pending = choose_method(planes.bytes, planes.ends[0]);
  for (size_t i = 1; i < planes.count; i++) {
    size_t start = planes.ends[i - 1];
    enum method next = choose_method(planes.bytes + start, planes.ends[i] - start);
    if (pending == METHOD_RUNS && next == METHOD_RUNS) continue;
    int status = deflate_up_to(stream, start, pending, Z_BLOCK);
    if (status != Z_OK) return status;
    pending = next;
  }
  return deflate_up_to(stream, planes.ends[planes.count - 1], pending, Z_FINISH);
}

void *planes_deflate(struct planes planes, bool compress, size_t *size) {
  // At worst, deflate's fixed code spends nine bits on a byte.
  size_t total = planes.ends[planes.count - 1],
         room = total + total / 8 + BLOCK_OVERHEAD_BYTES * (planes.count + 1);
  enum method overall = compress ? METHOD_MATCHES : METHOD_STORED;
  uint8_t *data = malloc(room);
  z_stream stream = {.next_in = planes.bytes, .next_out = data, .avail_out = (uInt)room};
  int status = data ? deflateInit2(&stream, methods[overall].level, Z_DEFLATED, MAX_WBITS,
                                   MEMORY_LEVEL, methods[overall].strategy)
                    : Z_MEM_ERROR;
  if (status == Z_OK)
    status = compress && total / planes.count >= MIN_PLANE_BYTES
                 ? deflate_each(&stream, planes)
                 : deflate_up_to(&stream, total, overall, Z_FINISH);
  *size = stream.total_out;
  deflateEnd(&stream);
  void *fitted = status == Z_STREAM_END ? realloc(data, *size) : nullptr;
  if (!fitted) free(data);
  return fitted;
}

bool planes_inflate(const void *data, size_t size, bool verified, uint8_t *bytes, size_t *length) {
  z_stream stream = {.next_in = data, .avail_in = (uInt)size, .avail_out = (uInt)*length};
  stream.next_out = bytes;
  int status = inflateInit(&stream) ?: inflateValidate(&stream, !verified);
  // With Z_FINISH, zlib inflates in one call and needs no sliding window of its own.
  if (status == Z_OK) status = inflate(&stream, Z_FINISH);
  *length = stream.total_out;
  inflateEnd(&stream);
  // Otherwise a valid chunk would be reported as damaged.
  if (status == Z_MEM_ERROR) error_note_oom();
  return status == Z_STREAM_END && stream.total_in == size;
}
