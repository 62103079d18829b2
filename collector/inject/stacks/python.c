// The table of layouts. `make test-python` checks every row against its interpreter.
#include "collector/inject/stacks/python.h"

#include "collector/inject/stacks/foreign_memory.h"
#include "schema/base/array.h"

#include <dlfcn.h>
#include <stdlib.h>

// clang-format off
static const struct python_layout layouts[] = {
    {9,  false, {24},    {24, 32, 104, 360},     {104, 112, 40, 120},                     {48, 72, 2}, 24},
    {10, false, {24},    {24, 32, 96, 352},      {104, 112, 40, 120},                     {48, 72, 2}, 24},
    {11, false, {56, 8}, {48, 32, 56, 72, 69},   {112, 128, 72, 136, 184, 168},           {48, 72, 2}, 24},
    {12, false, {56, 0}, {8, 0, 56, 72, 70},     {112, 128, 68, 136, 192, 176, 92},       {40, 56, 2}, 24},
    {13, false, {72},    {8, 0, 56, 72, 70},     {112, 128, 68, 136, 200, 184, 92},       {40, 56, 2}, 24},
    {13, true,  {72},    {8, 0, 56, 72, 70},     {128, 144, 84, 152, 216, 200, 108},      {56, 72, 2}, 40},
    {14, false, {72},    {8, 0, 56, 80, 74},     {112, 128, 68, 136, 208, 192, 92},       {40, 56, 2}, 32},
    {14, true,  {72},    {8, 0, 56, 80, 78, 72}, {128, 144, 84, 152, 232, 208, 108, 224}, {56, 72, 8}, 48},
    {15, false, {72},    {8, 0, 56, 80, 74},     {112, 128, 68, 136, 208, 192, 92},       {40, 56, 2}, 32},
};
// clang-format on

static void *exported(const char *name) { return dlsym(RTLD_DEFAULT, name); }

bool python_is_running(void) {
  int (*is_initialized)(void) = (int (*)(void))exported("Py_IsInitialized");
  return is_initialized && is_initialized();
}

// From 3.13 on, the runtime's state begins with a cookie, the version and this flag.
static bool is_free_threaded(long minor) {
  enum { FLAG_OFFSET = 16 };
  return minor >= 13 && safe_pointer(exported("_PyRuntime"), FLAG_OFFSET);
}

bool python_find(struct python *python, struct error *error) {
  const char *(*get_version)(void) = (const char *(*)(void))exported("Py_GetVersion");
  const char *version = get_version ? get_version() : "";
  long minor = strncmp(version, "3.", 2) ? 0 : strtol(version + 2, nullptr, 10), probe;
  if (!safe_read(&probe, &minor, sizeof minor))
    return FAIL(error, "this system does not allow process_vm_readv");
  bool free_threaded = is_free_threaded(minor);
  *python =
      (struct python){nullptr,
                      free_threaded ? 32 : 16,
                      (void *(*)(void))exported("PyGILState_GetThisThreadState"),
                      (int (*)(void))(exported("Py_IsFinalizing") ?: exported("_Py_IsFinalizing")),
                      exported("PyCode_Type"),
                      exported("PyBytes_Type"),
                      exported("PyTuple_Type")};
  for (const struct python_layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++)
    if (layout->minor == minor && layout->free_threaded == free_threaded) python->layout = layout;
  return (python->layout && python->this_thread_state && python->is_finalizing) ||
         FAIL(error,
              "the frames of %sPython %.*s are not known, only those of CPython 3.%d to 3.%d",
              free_threaded ? "free-threaded " : "", (int)strcspn(version, " "), version,
              layouts[0].minor, layouts[COUNT_OF(layouts) - 1].minor);
}

const char *python_thread_state(const struct python *python) {
  return python->is_finalizing() ? nullptr : python->this_thread_state();
}

bool python_has_type(const struct python *python, const char *object, const void *type) {
  return type && safe_pointer(object, (long)(python->header_bytes - sizeof type)) == type;
}

bool python_text(const struct python *python, const char *object, char text[MAX_UTF8_BYTES]) {
  enum { MOST_CHARACTERS = 1023 };
  const struct python_layout *layout = python->layout;
  char members[AFTER_LENGTH_AND_HASH + sizeof(int32_t)];
  if (!safe_read(members, object + python->header_bytes, sizeof members)) return false;
  unsigned state = (unsigned)int32_at(members, AFTER_LENGTH_AND_HASH) >> layout->text.state_shift;
  size_t width = state & TEXT_WIDTH, length = MIN((size_t)int64_at(members, 0), MOST_CHARACTERS);
  wchar_t wide[MOST_CHARACTERS + 1];
  if (!(state & TEXT_IS_COMPACT) || (width != 1 && width != 2 && width != 4) ||
      !safe_read(wide, object + (state & TEXT_IS_ASCII ? layout->text.ascii : layout->text.other),
                 length * width))
    return false;
  // The characters are widened in place, and so from the last to the first.
  wide[length] = 0;
  while (width < sizeof *wide && length--)
    wide[length] = width == 1 ? ((unsigned char *)wide)[length] : uint16_at(wide, 2 * length);
  utf8_of(wide, text);
  return true;
}
