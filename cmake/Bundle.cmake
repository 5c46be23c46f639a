# The targets of Dependencies.cmake, from the folder that tools/build-static fills.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

# bundled(TARGET [STATIC name...] [SYSTEM name...] [DEFINE definition...])
function(bundled target)
  cmake_parse_arguments(ARG "" "" "STATIC;SYSTEM;DEFINE" ${ARGN})
  list(TRANSFORM ARG_STATIC REPLACE ".+" "${TFGET_BUNDLE}/lib/lib\\0.a")
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${TFGET_BUNDLE}/include)
  target_link_libraries(${target} INTERFACE ${ARG_STATIC} ${ARG_SYSTEM})
  target_compile_definitions(${target} INTERFACE ${ARG_DEFINE})
endfunction()

if(WIN32)
  set(system ws2_32 mswsock crypt32 bcrypt cfgmgr32 userenv version ntdll)
  add_link_options(-static -Wl,--no-insert-timestamp)
else()
  set(system dl rt Threads::Threads)
  # A library that is smoke-tested in this process must find none of ours in place of its own.
  add_link_options(-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,--gc-sections
                   -Wl,-z,noexecstack)
endif()
add_compile_options(-march=x86-64)

bundled(Boost::headers SYSTEM ${system} DEFINE BOOST_ASIO_NO_DEPRECATED)
bundled(CLI11::CLI11)
bundled(fmt::fmt DEFINE FMT_HEADER_ONLY)
bundled(nlohmann_json::nlohmann_json)
bundled(tomlplusplus::tomlplusplus)
bundled(OpenSSL::Crypto STATIC crypto z zstd SYSTEM ${system})
bundled(OpenSSL::SSL STATIC ssl SYSTEM OpenSSL::Crypto)
bundled(SQLite::SQLite3 STATIC sqlite3 SYSTEM ${system})
bundled(LibArchive::LibArchive STATIC archive bz2 lzma lz4 zstd z SYSTEM ${system}
        DEFINE LIBARCHIVE_STATIC)
bundled(Zydis::Zydis STATIC Zydis DEFINE ZYDIS_STATIC_BUILD ZYCORE_STATIC_BUILD)
bundled(PkgConfig::ISAL STATIC isal)
bundled(PkgConfig::LZ4 STATIC lz4)
bundled(PkgConfig::ZSTD STATIC zstd)
