add_headers(commands USES config)
