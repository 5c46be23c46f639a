tfget_library(flow
  SOURCES
    conda_planning.cpp conflict_advice.cpp fleet_survey.cpp framework_needs.cpp host_plans.cpp
    lock_check.cpp mend.cpp possible_envs.cpp planning.cpp python_search.cpp saved_choice.cpp
    suggest.cpp wanted.cpp
  PUBLIC
    tfget_host tfget_interpreter tfget_lock tfget_install tfget_prefix tfget_mirror tfget_session
    tfget_verify)
