// Tells from a frame's path and function whose code it runs.
#include "schema/frames.h"

#include "schema/base/array.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PYTHON_FRAMEWORKS                                                                          \
  "@(torch|functorch|triton|jax|jaxlib|flax|optax|tensorflow|keras|cupy|cupyx|cupy_backends|"      \
  "numba|numba_cuda|cuda|pycuda|warp|numpy|sympy)/*"
// PyTorch's profiler has already cut the standard library's folder from its paths.
#define COMMON_STANDARD_MODULES                                                                    \
  "@(@(contextlib|enum|functools|inspect|queue|runpy|selectors|threading|typing).py|@(asyncio|"    \
  "concurrent|importlib|logging|multiprocessing)/*)"
#define NATIVE_LIBRARIES                                                                           \
  "@(lib@(c|pthread|gomp|stdc++|gfortran|cuda|cudart|cupti|cublas*|cudnn*|cufft*|curand|cusolver*" \
  "|cusparse*|nccl|npp*|nvjpeg|acc*|cudafor*|nvomp|torch*|c10*|python3*|gpucollect|"               \
  "ToolsInjection*)?(-*).so*|python3?(.+([0-9])))"
// What nvcc generates around a launch, and the CUDA runtime when it is linked statically.
#define CUDA_RUNTIME_FUNCTIONS "@(*__device_stub_*|__cuda*|libcudart_static_*|cudart::*|_start)"

static bool matches(const char *pattern, const char *text) {
  return !fnmatch(pattern, text, FNM_EXTMATCH);
}

// Returns what follows the last folder whose name matches, or nullptr.
static const char *after_folder(const char *path, const char *pattern) {
  const char *rest = nullptr;
  for (const char *name = path, *end; (end = strchr(name, '/')); name = end + 1) {
    char folder[NAME_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s", (int)MIN(end - name, NAME_MAX), name);
    if (matches(pattern, folder)) rest = end + 1;
  }
  return rest;
}

// Inductor names the files that it generates by a hash, in a folder that has the user's name.
static bool is_generated(const char *name) {
  enum { HASH_LETTERS = 52 };
  return (strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_LETTERS &&
          !strcmp(name + HASH_LETTERS, ".py")) ||
         matches("@(<frozen *|<eval_with_key>*|*.cudafe1.*)", name);
}

// Returns nullptr unless the file belongs to the language or to CUDA.
static const char *in_runtime(const char *path) {
  const char *name = basename(path), *header = after_folder(path, "include");
  if (is_generated(name) || matches(NATIVE_LIBRARIES, name)) return name;
  if (header && (matches("@(/usr/include/*|*/targets/*-linux/include/*)", path) ||
                 matches("@(@(c++|cccl|crt|cub|cuda|thrust)/*|cuda_runtime*.h)", header)))
    return header;
  return matches("*/lib?(64)/python3.+([0-9])?(t)/*", path) ? after_folder(path, "python3.*")
                                                            : nullptr;
}

// A package that is not installed, such as a checkout, starts at its topmost __init__.py.
static const char *in_python_package(const char *path) {
  const char *start = basename(path);
  while (start > path + 1) {
    char marker[PATH_MAX];
    int length = snprintf(marker, sizeof marker, "%.*s__init__.py", (int)(start - path), path);
    if (length >= (int)sizeof marker || access(marker, F_OK)) break;
    start = (const char *)memrchr(path, '/', (size_t)(start - path) - 1) + 1;
  }
  return start;
}

// Returns nullptr unless the file lies in the folder. Nearly every file lies in the root folder.
static const char *in_folder(const char *path, const char *folder) {
  size_t length = folder ? strlen(folder) : 0;
  if (length > 1 && !strncmp(path, folder, length) && path[length] == '/') path += length + 1;
  while (!strncmp(path, "./", 2)) path += 2;
  return matches("@(/*|*../*|<*/*|?:*)", path) ? nullptr : path;
}

struct short_path frames_shorten(const char *path, const char *folder) {
  const char *installed = after_folder(path, "@(site|dist)-packages"),
             *runtime = installed ? nullptr : in_runtime(path), *local = in_folder(path, folder);
  if (runtime) return (struct short_path){runtime, CODE_FRAMEWORK};
  if (!installed && local && folder) return (struct short_path){local, CODE_OWN};
  const char *text = installed ?: local ?: folder && *path == '/' ? in_python_package(path) : basename(path);
  if (matches(PYTHON_FRAMEWORKS, text) || matches(COMMON_STANDARD_MODULES, path))
    return (struct short_path){text, CODE_FRAMEWORK};
  return (struct short_path){text, installed || matches("?(/usr)/lib*/*", path) ? CODE_PACKAGE
                                                                                : CODE_OWN};
}

// A program may give a function of its own such a name, but then it has a line.
static bool is_cuda_runtime(const char *function, int64_t line) {
  return matches(CUDA_RUNTIME_FUNCTIONS, function) ||
         (line == UNKNOWN &&
          matches("@(@(cuda|cublas|cufft|cudnn)[A-Z]|thrust::|cub::|std::)*", function));
}

// `make test-python` checks those of PyTorch's optimizer and loader in several releases.
static const struct {
  enum framework_code code;
  const char *file, *function; // the start of the one, and a part of the other
} framework_codes[] = {
    {WITHIN_PYTORCH, "torch/", ""},
    {WITHIN_JAX, "jax/", ""},
    {WITHIN_JAX, "flax/", ""},
    {WITHIN_OPTIMIZER, "torch/optim/", "_tensor_"},
    {WITHIN_OPTIMIZER, "torch/optim/", "_fused_"},
    {WITHIN_UNFUSED_ADAM, "torch/optim/adam", "_tensor_"},
    {WITHIN_LOADING_BATCH, "torch/utils/data/_utils/fetch.py", ""},
    {WITHIN_AWAITING_BATCH, "torch/utils/data/dataloader.py", "_get_data"},
    {WITHIN_MANAGING_WORKERS, "torch/utils/data/dataloader.py", "_get_iterator"},
    {WITHIN_MANAGING_WORKERS, "torch/utils/data/dataloader.py", "_shutdown_workers"},
    {WITHIN_COMPILING, "torch/_dynamo/convert_frame.py", "_compile"},
    {WITHIN_COMPILING, "jax/_src/compiler.py", ""},
    {WITHIN_COMPILING, "jax/_src/interpreters/mlir.py", ""},
    {WITHIN_COMPILING, "cupy/cuda/compiler.py", ""},
};

unsigned frames_framework_code(const char *file, const char *function) {
  unsigned found = 0;
  for (size_t i = 0; i < COUNT_OF(framework_codes); i++)
    if (!strncmp(file, framework_codes[i].file, strlen(framework_codes[i].file)) &&
        strstr(function, framework_codes[i].function))
      found |= framework_codes[i].code;
  return found;
}

int64_t frames_add(struct writer *writer, int64_t caller, struct short_path path, int64_t function,
                   int64_t line) {
  struct frame row = {caller, writer_string(writer, path.text), function,
                      line > 0 && line <= UINT32_MAX ? line : UNKNOWN, path.kind};
  // Code that was compiled from a string belongs to whoever runs it.
  if (!strcmp(path.text, "<string>") && caller != UNKNOWN)
    row.kind = ((struct frame *)tables_row(writer_tables(writer), TABLE_FRAMES, caller))->kind;
  return writer_intern(writer, TABLE_FRAMES, &row, sizeof row);
}

// On the host, a kernel's name belongs to a function that only calls nvcc's stub, whose own name
// has the kernel's in it.
static bool is_stub_of(const char *stub, const char *function) {
  const char *end = strchrnul(function, '<'), *name = end;
  while (name > function && !strchr(": ", name[-1])) name--;
  char mangled[2 * NAME_MAX], wrapper[sizeof mangled];
  int length = (int)MIN(end - name, NAME_MAX);
  snprintf(mangled, sizeof mangled, "%d%.*s", length, length, name);
  snprintf(wrapper, sizeof wrapper, "__device_stub_%.*s<", length, name);
  return strstr(stub, "__device_stub_") && (strstr(stub, mangled) || strstr(stub, wrapper));
}

int64_t frames_add_native(struct writer *writer, int64_t caller, struct short_path path,
                          const char *function, int64_t line) {
  const struct tables *tables = writer_tables(writer);
  const struct frame *row = caller == UNKNOWN ? nullptr : tables_row(tables, TABLE_FRAMES, caller);
  if (row && is_stub_of(function, tables_string(tables, row->function))) return row->caller;
  if (path.kind == CODE_FRAMEWORK || is_cuda_runtime(function, line)) return caller;
  return frames_add(writer, caller, path, writer_string(writer, function), line);
}
