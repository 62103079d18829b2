// A product's line reads "A=0X… Adesc=[type=R_16BF rows=2048 cols=1024 ld=2048] B=…". It leaves out
// each attribute that has its default value.
#include "collector/inject/sites/cublas_log.h"

#include "collector/inject/sites/shapes.h"
#include "schema/tensor_types.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MASK_OFF = 0, MASK_TRACE = 2 };

// The logger passes no user pointer to its callback, so that finds its state here.
static struct cublas_log *_Atomic attached;
static thread_local struct observed_operator logged;

static const char *type_of(const char *matrix) {
  static const struct {
    const char *logged, *name;
  } types[] = {{"R_16BF", "bf16"}, {"R_16F", "f16"},          {"R_32F", "f32"},
               {"R_64F", "f64"},   {"C_32F", "c64"},          {"C_64F", "c128"},
               {"R_8I", "s8"},     {"R_8F_E4M3", "f8e4m3fn"}, {"R_8F_E5M2", "f8e5m2"}};
  const char *type = strstr(matrix, "type=");
  for (size_t i = 0; type && i < COUNT_OF(types); i++)
    if (!strncmp(type + strlen("type="), types[i].logged, strlen(types[i].logged)))
      return types[i].name;
  return OTHER_TENSOR_TYPE;
}

// Returns 0 if the matrix's description lacks the attribute.
static int64_t attribute(const char *matrix, const char *name) {
  const char *at = strstr(matrix, name);
  return at && at < strchrnul(matrix, ']') ? strtoll(at + strlen(name), nullptr, 10) : 0;
}

// Adds the operand as it is multiplied, which is after any transposition.
static void add_operand(struct shapes *shapes, const char *matrix, bool is_transposed) {
  if (!matrix) return;
  int64_t rows = attribute(matrix, "rows="), columns = attribute(matrix, "cols="),
          batch = attribute(matrix, "batchCount=");
  struct shape shape = {type_of(matrix), batch > 1, {batch}};
  shape.sizes[shape.rank++] = is_transposed ? columns : rows;
  shape.sizes[shape.rank++] = is_transposed ? rows : columns;
  if (rows && columns) shapes_add(shapes, shape);
}

static void on_line(int, const char *function, const char *line) {
  if (!function || !line || !strstr(function, "Matmul")) return;
  struct shapes shapes = {};
  char text[MAX_SHAPES_BYTES];
  add_operand(&shapes, strstr(line, "Adesc=["),
              strstr(line, "transa=OP_T") || strstr(line, "transa=OP_C"));
  add_operand(&shapes, strstr(line, "Bdesc=["),
              strstr(line, "transb=OP_T") || strstr(line, "transb=OP_C"));
  if (shapes.count == 2)
    logged = described_operator(attached->described, "gemm", shapes_text(&shapes, text));
}

bool cublas_log_attach(struct cublas_log *log) {
  void *library = dlopen("libcublasLt.so.13", RTLD_LAZY | RTLD_NOLOAD)
                      ?: dlopen("libcublasLt.so.12", RTLD_LAZY | RTLD_NOLOAD);
  if (!library || getenv("CUBLASLT_LOG_LEVEL") || getenv("CUBLASLT_LOG_MASK") ||
      getenv("CUBLASLT_LOG_FILE"))
    return library;
  int (*set_file)(FILE *) = (int (*)(FILE *))dlsym(library, "cublasLtLoggerSetFile");
  int (*set_callback)(typeof(on_line) *) =
      (int (*)(typeof(on_line) *))dlsym(library, "cublasLtLoggerSetCallback");
  attached = log;
  // Unless the file is cleared, each line also goes to the program's standard output.
  if (set_file && set_callback && !set_file(nullptr) && !set_callback(on_line))
    log->set_mask = (int (*)(int))dlsym(library, "cublasLtLoggerSetMask");
  return true;
}

void cublas_log_switch(struct cublas_log *log, bool on) {
  if (log->set_mask) log->set_mask(on ? MASK_TRACE : MASK_OFF);
}

struct observed_operator cublas_log_take(void) {
  struct observed_operator taken = logged;
  logged = (struct observed_operator){};
  return taken;
}
