cb_e2e_test(formats Fixtures Traces Schema)
