add_library(cb_analyze STATIC
  advice.c
  advice_conflict.c
  advice_evidence.c
  advice_faults.c
  advice_layout.c
  advice_order.c
  advice_reuse.c
  advice_sharing.c
  curves.c
  density.c
  diff.c
  matching.c
  matching_traits.c
  reuse_patterns.c
  miss_model.c
  predict.c
  scale/fit.c
  scale/formula.c
  scale/histogram.c
  scale/input.c
  scale/model.c
  scale/objects.c
  scale/reuses.c
  scale/trials.c
  scale/units.c
)
target_link_libraries(cb_analyze PUBLIC cb_profile PRIVATE m)
