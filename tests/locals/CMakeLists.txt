cb_e2e_test(locals Simulated OtherLanguages SERIAL Sampled)
