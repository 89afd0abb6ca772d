cmake_minimum_required(VERSION 3.21)
project(tfmemprof LANGUAGES CXX)

option(TFMEMPROF_TESTS "Build the C++ tests" OFF)
option(TFMEMPROF_SANITIZE "Build with ASan and UBSan" OFF)
option(TFMEMPROF_WERROR "Treat warnings as errors" OFF)

include(CMakeDependentOption)
string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" "Linux" on_linux)
string(COMPARE EQUAL "${CMAKE_SYSTEM_PROCESSOR}" "x86_64" on_x86)
cmake_dependent_option(TFMEMPROF_PROBE "Hook TensorFlow's allocators; without it, all is sampled" ON
  "on_linux;on_x86 OR CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64" OFF)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "tfmemprof needs GCC or Clang; with Visual Studio, set CMAKE_GENERATOR_TOOLSET=ClangCL")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Compiling each part's files together takes a third of the time, so names must be unique within a part.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_package(Threads REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)
# nanobind brings this hash map along as its own dependency.
find_path(ROBIN_MAP_INCLUDE tsl/robin_map.h HINTS "${nanobind_DIR}/../ext/robin_map/include" NO_CACHE REQUIRED)

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE src)
target_include_directories(settings SYSTEM INTERFACE "${ROBIN_MAP_INCLUDE}")
target_compile_options(settings INTERFACE -Wall -Wextra -Wno-missing-field-initializers
  $<$<BOOL:${TFMEMPROF_WERROR}>:-Werror>)
if(on_linux)
  # Text is read as on x86-64, where most tests run. On arm64 a char would be unsigned.
  target_compile_options(settings INTERFACE -fsigned-char)
endif()
if(NB_HAS_MTLS_GNU2)
  # Spares a call to __tls_get_addr in every hook.
  target_compile_options(settings INTERFACE -mtls-dialect=gnu2)
endif()
if(TFMEMPROF_SANITIZE)
  # UBSan's checks of each pointer would take a third of the build, and ASan sees where a bad one is used.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=null,alignment,vptr,pointer-overflow,object-size
    -fno-sanitize-recover=all)
  target_compile_options(settings INTERFACE ${sanitizers} -g1 -D_GLIBCXX_ASSERTIONS)
  target_link_options(settings INTERFACE ${sanitizers})
endif()

if(SKBUILD AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  # A hook's path crosses several files, and every nanosecond of it is paid on each tensor.
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

# Each part sees only those that it names, so imports run one way.
function(add_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" WITHOUT "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "src/${name}/*.cpp")
  if(part_WITHOUT)
    list(FILTER sources EXCLUDE REGEX "${part_WITHOUT}")
  endif()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC settings ${part_UNPARSED_ARGUMENTS})
endfunction()

add_part(system Threads::Threads ${CMAKE_DL_LIBS})
if(on_linux AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  add_part(sandbox Threads::Threads WITHOUT "/no_guard")
else()
  add_part(sandbox WITHOUT "/(network_guard|socket_)")
endif()
add_part(redaction)
add_part(ledger redaction)
add_part(capture ledger system)
if(TFMEMPROF_PROBE)
  add_part(probe capture ${CMAKE_DL_LIBS} WITHOUT "/no_hooks")
  # Unless the hook on Python's realloc ends in a jump, malloc takes the block for one of ours and leaves it out.
  target_compile_options(probe PRIVATE -foptimize-sibling-calls)
else()
  add_part(probe capture ${CMAKE_DL_LIBS} WITHOUT "/hooks/|/abi/|/simulation/|/python/(frames|internals)")
endif()
add_part(session probe)
add_part(analysis ledger)
add_part(diagnosis analysis)
# It reads the states of the session, but calls nothing there.
add_part(summary diagnosis capture)
# These run once for a summary, and optimizing them further would double the time of the build.
function(optimize_lightly)
  set_target_properties(${ARGN} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()
optimize_lightly(analysis diagnosis summary)
target_include_directories(probe SYSTEM PUBLIC ${Python_INCLUDE_DIRS})
# They include the interpreter's private headers.
set_source_files_properties(src/probe/python/frames.cpp src/probe/python/internals.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(TFMEMPROF_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
else()
  file(GLOB bindings CONFIGURE_DEPENDS src/bindings/*.cpp)
  nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP ${bindings})
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(_core PRIVATE summary session sandbox)
  target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O1>)
  # We load before TensorFlow, and must not decide which libstdc++ it gets or offer it any symbol.
  if(on_linux)
    target_link_options(_core PRIVATE -static-libstdc++
      "LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/bindings/exports.map")
  endif()
  install(TARGETS _core LIBRARY DESTINATION tfmemprof)
  install(FILES python/stormlog.py DESTINATION .)
  if(on_linux)
    install(FILES python/tfmemprof.pth DESTINATION .)
  endif()
  # Making the stub imports the module, which a sanitized one does not allow.
  if((NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR) AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    nanobind_add_stub(stub MODULE _core OUTPUT _core.pyi PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/_core.pyi" DESTINATION tfmemprof)
  endif()
  if(SKBUILD_STATE STREQUAL "editable")
    # pytest takes the editable install's import hook for a part of our plugin, and would warn that it is loaded already.
    file(WRITE "${PROJECT_BINARY_DIR}/tfmemprof_editable.pth" "import sys; [setattr(module, '__doc__', 'PYTEST_DONT_REWRITE') "
      "for name, module in list(sys.modules.items()) if 'editable' in name and 'tfmemprof' in name]\n")
    install(FILES "${PROJECT_BINARY_DIR}/tfmemprof_editable.pth" DESTINATION .)
  endif()

  function(add_preload name)
    add_library(${name} MODULE src/preload/malloc.cpp src/preload/mmap.cpp src/preload/signals.cpp ${ARGN})
    set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
    target_link_libraries(${name} PRIVATE settings ${CMAKE_DL_LIBS})
    target_compile_options(${name} PRIVATE -fno-exceptions -fno-builtin-malloc -fno-builtin-free)
    target_link_options(${name} PRIVATE LINKER:--as-needed LINKER:-z,now)
    install(TARGETS ${name} LIBRARY DESTINATION tfmemprof)
  endfunction()
  if(TFMEMPROF_PROBE)
    add_preload(tfmemprof_heap)
    add_preload(tfmemprof_heap_beside src/preload/operators.cpp)
  endif()
  # The stand-in driver serves TensorFlow's CUDA wheel, and the redirect library makes the system calls of x86-64.
  if(TFMEMPROF_PROBE AND on_x86)
    add_subdirectory(src/simulator)

    file(GLOB redirect CONFIGURE_DEPENDS src/redirect/*.cpp)
    add_library(tfmemprof_redirect MODULE ${redirect})
    # Its hooks bear the C library's names, which the compiler must not see twice. The one on dlopen must end in a jump.
    set_target_properties(tfmemprof_redirect PROPERTIES UNITY_BUILD OFF INTERPROCEDURAL_OPTIMIZATION OFF)
    target_compile_options(tfmemprof_redirect PRIVATE -O2 -U_FORTIFY_SOURCE -fno-exceptions -fno-threadsafe-statics
      -fno-sanitize=all)
    # Before 2.33, glibc's headers would define `stat` and its kin too.
    target_compile_definitions(tfmemprof_redirect PRIVATE __NO_INLINE__)
    target_link_libraries(tfmemprof_redirect PRIVATE settings ${CMAKE_DL_LIBS})
    target_link_options(tfmemprof_redirect PRIVATE -static-libstdc++ -fno-sanitize=all
      LINKER:--as-needed,--exclude-libs,ALL,-z,now)
    install(TARGETS tfmemprof_redirect LIBRARY DESTINATION tfmemprof)
  endif()
endif()
