// Kernels at a roof, which gain only from a higher roof or from less work.
#include "analyzer/advice/rules.h"

#include "analyzer/kernels/roofline.h"

#define TENSOR_GAIN 8.0        // TF32 over FP32, on an A100 or H100; a B200 has twice that
#define MOSTLY_ARITHMETIC 0.75 // of the instructions

double rule_tensor_cores(struct patient *patient) {
  const struct function *function = patient->kernel->function;
  int64_t major = patient->device->compute_major;
  if (!function->multiplies || !patient_limited_by(patient, BIT(FP32) | BIT(ISSUE)) ||
      patient->load[COUNTER_TENSOR] > NEAR_TIE || patient->load[COUNTER_FP64] > NEAR_TIE ||
      major < 8)
    return 1;
  patient_say(patient, "It multiplies matrices in FP32, and leaves the tensor cores idle.");
  patient_scale(patient, BIT(FP32), 1 / (major == 10 ? 2 * TENSOR_GAIN : TENSOR_GAIN));
  return patient_bounded(patient, BIT(FP32));
}

double rule_double_precision(struct patient *patient) {
  if (!patient_limited_by(patient, BIT(FP64))) return 1;
  double ratio = roofline_peak(patient->device, PRECISION_FP64, 1) /
                 roofline_peak(patient->device, PRECISION_FP32, 1),
         *load = patient->load;
  patient_say(patient,
              "It is at %.0f%% of the peak of FP64, and this GPU does FP32 %.0f times as fast.",
              100 * load[COUNTER_FP64], 1 / ratio);
  load[COUNTER_FP32] += ratio * load[COUNTER_FP64];
  load[COUNTER_FP64] = 0;
  patient_scale(patient, MEMORY, 0.5);
  // Other instructions may only serve FP64, as by loading its constants, and then go with it.
  return load[COUNTER_FP32] < MOSTLY_ARITHMETIC * load[COUNTER_ISSUE]
             ? patient_bounded(patient, BIT(FP32) | MEMORY)
             : patient_relieved(patient);
}

static double at_its_roof(struct patient *patient, enum budget budget, unsigned halved) {
  const struct verdict *verdict = &patient->band->verdict;
  if (!patient_is(patient, budget)) return 1;
  patient_say(patient, "It is at %.0f%% of the peak of %s.", 100 * verdict->share_of_peak,
              verdict->resource->words);
  patient_scale(patient, halved, 0.5);
  return patient_relieved(patient);
}

double rule_bandwidth_roof(struct patient *patient) {
  return at_its_roof(patient, BUDGET_BANDWIDTH, MEMORY);
}

double rule_compute_roof(struct patient *patient) {
  // Tensor cores take their operands from memory, so narrower types halve both.
  return at_its_roof(patient, BUDGET_COMPUTE,
                     patient_limited_by(patient, BIT(TENSOR)) ? PIPES | MEMORY : PIPES);
}
