cb_workload(synthetic_pmu pmu/events.c pmu/hooks.c pmu/records.c pmu/rings.c LIBRARY)
cb_workload(outcomes programs/outcomes.c)
cb_workload(chase programs/chase.c)

cb_e2e_test(synthetic Pebs Hybrid Ibs Choice SERIAL Spe Starts)
cb_e2e_test(real SERIAL Pebs Ibs Spe)
cb_e2e_test(doctor SERIAL)
