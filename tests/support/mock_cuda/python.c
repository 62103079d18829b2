// A Python whose version is in MOCK_PYTHON, and whose frames are nonsense.
#include <stdint.h>
#include <stdlib.h>

// These have CPython's names.
int Py_IsInitialized(void);
int Py_IsFinalizing(void);
const char *Py_GetVersion(void);
void *PyGILState_GetThisThreadState(void);

int Py_IsInitialized(void) { return Py_GetVersion() != nullptr; }
int Py_IsFinalizing(void) { return 0; }
const char *Py_GetVersion(void) { return getenv("MOCK_PYTHON"); }

// A member points either back to the state itself, or to an address that is not mapped.
void *PyGILState_GetThisThreadState(void) {
  enum { WORDS = 64, UNMAPPED = 0x1000 };
  static uintptr_t state[WORDS];
  for (size_t i = 0; i < WORDS; i++) state[i] = i % 4 == 2 ? UNMAPPED : (uintptr_t)state;
  return state;
}
