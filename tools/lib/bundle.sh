# shellcheck shell=bash
# Sourced: puts static builds of tfget's libraries in $prefix, by way of the folder $work.
# $cc, $ar and $toolchain say which compiler they are for.
. tools/lib/debian.sh

cflags=(-O2 -march=x86-64 -fPIC -ffunction-sections -fdata-sections -w)

# take PACKAGE...: the headers and static libraries of binary packages.
take() {
  local package folder
  for package in "$@"; do
    unpack_binary "$package"
    for folder in "${work:?}/$package"/usr/{include,include/x86_64-linux-gnu,*-mingw32/include}; do
      [[ ! -d $folder || $folder == */i686-* ]] || cp -r "$folder/." "${prefix:?}/include"
    done
    find "$work/$package" -name '*.a' ! -name '*.dll.a' ! -path '*/i686-*' \
      -exec cp {} "$prefix/lib" \;
  done
}

take_headers() {
  local boost
  boost=$(private_apt apt-cache pkgnames libboost1. | grep -E '^libboost1\.[0-9]+-dev$' | sort -V)
  boost=${boost##*$'\n'}
  take "$boost" libcli11-dev libfmt-dev libtomlplusplus-dev libutfcpp-dev libzycore-dev \
    nlohmann-json3-dev
  # Boost.URL is compiled from the headers of 1.81, and is a package of its own after that.
  [ "$boost" = libboost1.81-dev ] || take "${boost/libboost/libboost-url}"
}

# compile NAME FILE... [-- OPTION...]: makes libNAME.a of C files.
compile() {
  local name=$1 files=()
  shift
  while [ $# -gt 0 ] && [ "$1" != -- ]; do
    files+=("$1")
    shift
  done
  printf '%s\0' "${files[@]}" | xargs -0 -n 1 -P "$(nproc)" "${cc:?}" -c "${cflags[@]}" "${@:2}"
  "${ar:?}" rcs "$prefix/lib/lib$name.a" ./*.o
}

# with_cmake TARGET OPTION...
with_cmake() {
  # shellcheck disable=SC2154
  cmake -S . -B out -G Ninja "${toolchain[@]}" -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_C_FLAGS_RELEASE=-DNDEBUG -DBUILD_SHARED_LIBS=OFF \
    "-DCMAKE_C_FLAGS=${cflags[*]} -I$prefix/include" "-DCMAKE_PREFIX_PATH=$prefix" \
    "-DCMAKE_FIND_ROOT_PATH=$prefix" -DCMAKE_POLICY_VERSION_MINIMUM=3.5 "${@:2}"
  cmake --build out --target "$1"
}

make_bzip2() {
  compile bz2 blocksort.c bzlib.c compress.c crctable.c decompress.c huffman.c randtable.c
  cp bzlib.h "$prefix/include"
}

make_lz4() {
  compile lz4 lib/{lz4,lz4frame,lz4hc,xxhash}.c
  cp lib/lz4{,frame,hc}.h "$prefix/include"
}

make_libzstd() {
  compile zstd lib/{common,compress,decompress}/*.c -- -DZSTD_DISABLE_ASM -DXXH_NAMESPACE=ZSTD_
  cp lib/zstd{,_errors}.h "$prefix/include"
}

make_xz-utils() {
  with_cmake liblzma
  cp out/lib*lzma.a "$prefix/lib/liblzma.a"
  cp -r src/liblzma/api/lzma{,.h} "$prefix/include"
}

make_libisal() {
  unpack_binary nasm
  rm "$prefix/licences/nasm.txt" # It is a tool, and is not in the program.
  make -f Makefile.unx -j "$(nproc)" "arch=${isal_arch:-}" host_cpu=x86_64 "CC=$cc" "AR=$ar" \
    "AS=$work/nasm/usr/bin/nasm" DEBUG= D=NDEBUG units="igzip crc" CFLAGS_=-fPIC lib
  cp bin/isa-l.a "$prefix/lib/libisal.a"
  cp -r include "$prefix/include/isa-l"
}

make_sqlite3() {
  sh configure --disable-tcl --disable-readline
  make sqlite3.c
  compile sqlite3 sqlite3.c -- -Os -DSQLITE_OMIT_LOAD_EXTENSION -DSQLITE_OMIT_DEPRECATED
  cp sqlite3.h "$prefix/include"
}

make_zydis() {
  compile Zydis src/*.c -- -Iinclude -Isrc "-I$prefix/include" -DZYDIS_STATIC_BUILD \
    -DZYCORE_STATIC_BUILD
  cp -r include/Zydis "$prefix/include"
}

# It loads no module and reads no file of settings, so no folder of this machine is built in.
make_openssl() {
  local unused=(aria async autoload-config bf blake2 camellia cast cmp cms comp ct dso dtls ec2m
    engine gost idea legacy md4 mdc2 module ocb rc2 rc4 rmd160 seed shared siphash siv sm2 sm3 sm4
    srp srtp tests ts ui-console whirlpool)
  perl Configure "${openssl_target:?}" "CC=$cc" "AR=$ar" "RANLIB=${ar%ar}ranlib" \
    "${unused[@]/#/no-}" --openssldir=/nonexistent --prefix=/nonexistent "${cflags[@]}" -O1
  make -s -j "$(nproc)" build_libs
  cp libssl.a libcrypto.a "$prefix/lib"
  cp -r include/openssl "$prefix/include"
}

make_libarchive() {
  local off=(ACL CAT CNG CPIO EXPAT ICONV LIBB2 LIBXML2 NETTLE OPENSSL PCREPOSIX TAR TEST WERROR
    XATTR)
  off=("${off[@]/#/-DENABLE_}")
  with_cmake archive_static "${off[@]/%/=OFF}" -DPOSIX_REGEX_LIB=NONE \
    -DCMAKE_CROSSCOMPILING_EMULATOR=false \
    "-DZLIB_LIBRARY=$prefix/lib/libz.a"
  cp out/libarchive/libarchive*.a "$prefix/lib/libarchive.a"
  cp libarchive/archive{,_entry}.h "$prefix/include"
  grep -c -E '^#define HAVE_LIB(Z|BZ2|LZMA|ZSTD) 1' out/config.h | grep -qx 4
}

from_source() {
  local package
  for package in "$@"; do
    echo "Building $package" >&3
    unpack_source "$package"
    (cd "$work/$package" && "make_$package")
  done
}

# bundle TARGET
bundle() {
  mkdir -p "$prefix"/{include,lib}
  open_archive
  take_headers
  if [ "$1" = windows ]; then
    isal_arch=mingw
    take libz-mingw-w64-dev
    openssl_target=mingw64 from_source bzip2 lz4 libzstd xz-utils sqlite3 openssl
  else
    take libbz2-dev libcpu-features-dev liblz4-dev liblzma-dev libzstd-dev zlib1g-dev
  fi
  # Of the distribution's static libraries, only these two ask for a newer glibc than 2.17.
  case $1 in
    portable) openssl_target=linux-x86_64 from_source sqlite3 openssl ;;
    native) take libsqlite3-dev libssl-dev ;;
  esac
  from_source libisal zydis libarchive
}
