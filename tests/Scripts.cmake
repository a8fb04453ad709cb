# The tests that use plinalg from outside, through a compiler. They are shell scripts.

# add_script_test(<name> <script> [<argument>...])
function(add_script_test name script)
  add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  set_property(TEST ${name} PROPERTY ENVIRONMENT
    SOURCE=${PROJECT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND}
    CXX=${CMAKE_CXX_COMPILER} LIBDIR=${CMAKE_INSTALL_LIBDIR} HAS_CUDA=${PLINALG_HAS_CUDA})
endfunction()

function(add_skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endfunction()

if(TARGET interop_tests)
  set(eigen_flag -isystem$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
  set(dlpack_flag -idirafter${PLINALG_DLPACK_INCLUDE_DIR})
  add_script_test(interop-refusals interop/refusals.sh ${eigen_flag} ${dlpack_flag})
else()
  add_skipped_test(interop "it needs Eigen 3.4 and DLPack")
endif()

if(TARGET plinalg_cli)
  add_script_test(python-files io/python_files.sh)
endif()

if(PLINALG_PYTHON)
  add_test(NAME python WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider)
  set_tests_properties(python PROPERTIES COST 500 ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PLINALG_TEST_PLUGINS=${test_plugin_directory}")
else()
  add_skipped_test(python "PLINALG_PYTHON is off")
endif()

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize|-fprofile|--coverage")
  add_skipped_test(install "a plain compiler cannot link an instrumented library")
  return()
endif()

if(TARGET interop_tests)
  add_script_test(docs docs/examples.sh ${eigen_flag} ${dlpack_flag}
    $<TARGET_FILE:plinalg_verify> $<TARGET_FILE:plinalg_io> $<TARGET_FILE:plinalg>
    -Wl,-rpath,$<TARGET_FILE_DIR:plinalg>)
else()
  add_skipped_test(docs "the examples need Eigen 3.4 and DLPack")
endif()

add_script_test(install-fetch install/fetch.sh)
# It compiles the library again, so it starts first.
set_tests_properties(install-fetch PROPERTIES COST 1000)
if(PLINALG_INSTALL AND PLINALG_BUILD_APPS AND PROJECT_IS_TOP_LEVEL)
  foreach(name moved packages plugin)
    add_script_test(install-${name} install/${name}.sh)
  endforeach()
  set_tests_properties(install-moved install-plugin PROPERTIES RESOURCE_LOCK install_manifest)
endif()
