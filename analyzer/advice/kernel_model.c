// A kernel's time is a blend of the time that its SMs need and the time that its memory needs.
#include "analyzer/advice/kernel_model.h"

#include "analyzer/kernels/stalls.h"

#include <stdarg.h>

void patient_say(const struct patient *patient, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (patient->out) vfprintf(patient->out, format, arguments);
  va_end(arguments);
}

void patient_scale(struct patient *patient, unsigned counters, double factor) {
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    if (counters >> counter & 1) patient->load[counter] *= factor;
}

double patient_busiest(const struct patient *patient, unsigned counters) {
  double most = 0;
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    if (counters >> counter & 1) most = fmax(most, patient->load[counter]);
  return most;
}

// Two limits that are both near get in each other's way.
static double blend(double a, double b, double sharpness) {
  return pow(pow(a, sharpness) + pow(b, sharpness), 1 / sharpness);
}

double patient_memory_time(const struct patient *patient) {
  return patient_busiest(patient, MEMORY & ~IN_SM) / REACHABLE_MEMORY;
}

double patient_load_time(const struct patient *patient) {
  return blend(patient_busiest(patient, IN_SM) / REACHABLE_PIPE, patient_memory_time(patient),
               BUDGETS_SHARPNESS);
}

double patient_relieved(const struct patient *patient) {
  return patient_load_time(patient) / fmin(patient->was, 1);
}

double time_eased(double factor, double floor, double sharpness) {
  return blend(factor * pow(1 - pow(fmin(floor, 1), sharpness), 1 / sharpness), floor, sharpness);
}

double patient_bounded(struct patient *patient, unsigned staying) {
  patient->up_to = true;
  return patient_busiest(patient, staying);
}

bool patient_is(const struct patient *patient, enum budget budget) {
  return patient->band->verdict.budget == budget;
}

bool patient_limited_by(const struct patient *patient, unsigned counters) {
  const struct verdict *verdict = &patient->band->verdict;
  return at_roof(verdict->budget) && counters >> verdict->resource->counter & 1;
}

double patient_waits(const struct patient *patient, const char *reason) {
  return stalls_share(patient->kernel->stalls, reason);
}

double patient_warps(const struct patient *patient) {
  return (double)config_warps(patient->kernel->config, patient->device);
}
