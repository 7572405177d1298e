cb_workload(attach_server server.c)
cb_e2e_test(attach Refusals SERIAL Attached)
