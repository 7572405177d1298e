cb_e2e_test(rules)
