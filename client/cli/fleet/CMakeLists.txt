target_sources(tfget PRIVATE enrol_command.cpp fleet_command.cpp fleet_report.cpp per_host.cpp)
