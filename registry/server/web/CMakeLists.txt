tfget_library(feedback
  SOURCES feedback/hardware.cpp feedback/records.cpp feedback/store.cpp
  PUBLIC tfget_compat tfget_store)

tfget_library(web
  SOURCES account_pages.cpp admin_page.cpp build_page.cpp build_table.cpp check_page.cpp feedback/api.cpp fit.cpp fleet_page.cpp frame.cpp
          home_page.cpp html.cpp labels.cpp needs_table.cpp project_page.cpp routes.cpp
          search_form.cpp wanted_page.cpp
  PUBLIC tfget_feedback tfget_simple
  PRIVATE tfget_diagnose)
tfget_embed(tfget_web static/copy.js static/icon.svg static/style.css)
