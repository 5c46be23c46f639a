tfget_library(publish
  SOURCES ci_identity.cpp deliver.cpp enrolment.cpp smoke_reports.cpp trial.cpp write_target.cpp
  PUBLIC tfget_config tfget_smoke tfget_prefix tfget_session tfget_flow tfget_feedback)
