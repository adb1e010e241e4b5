name_addresses = executable('name_addresses', 'name_addresses.c', dependencies: symbols)
