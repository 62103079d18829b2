// How each change is made in each framework. A program is told only of its own framework's calls.
#ifndef ANALYZER_ADVICE_REMEDIES_H
#define ANALYZER_ADVICE_REMEDIES_H

#include "analyzer/model/operators.h"

#include <stdio.h>

enum remedy {
  REMEDY_GRAPH,
  REMEDY_KEPT_GRAPH,
  REMEDY_NO_SYNC,
  REMEDY_POOL,
  REMEDY_PINNING,
  REMEDY_OVERLAP,
  REMEDY_ONE_COMPILATION,
  REMEDY_ONE_ATTENTION_PLAN,
  REMEDY_ONE_CONVOLUTION_PLAN,
  REMEDY_FUSION,
  REMEDY_TF32,
  REMEDY_BF16,
  REMEDY_FP16,
  REMEDY_FP32,
  REMEDY_FUSED_ATTENTION,
  REMEDY_CHANNELS_LAST,
  REMEDY_COUNT
};

// Writes a space and a sentence, or nothing if the framework has no call for the change.
void remedies_write(FILE *out, enum framework framework, enum remedy remedy);

#endif
