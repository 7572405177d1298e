cb_e2e_test(locals Simulated Sampled OtherLanguages)
