tfget_library(base
  SOURCES bytes.cpp digest.cpp encoding.cpp error.cpp file.cpp files.cpp hashes.cpp json.cpp leases.cpp
          parallel.cpp path.cpp process.cpp rewrite.cpp secret.cpp spelling.cpp system.cpp text.cpp
          time.cpp trace.cpp
  LINUX posix/boot.cpp posix/conceal.cpp posix/console.cpp posix/file.cpp posix/file_system.cpp posix/leases.cpp
        posix/part_file.cpp posix/process.cpp posix/system.cpp
  WINDOWS windows/boot.cpp windows/conceal.cpp windows/console.cpp windows/file.cpp windows/file_names.cpp
          windows/file_system.cpp windows/leases.cpp windows/process.cpp windows/registry_key.cpp
          windows/system.cpp windows/win32.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE Boost::headers nlohmann_json::nlohmann_json OpenSSL::Crypto utf8::cpp ${CMAKE_DL_LIBS})
