# Enables CUDA if there is a toolkit, chooses the GPUs to compile for, and sets PLINALG_HAS_CUDA.
include_guard(GLOBAL)
include(CheckLanguage)

option(PLINALG_CUDA "Build the CUDA plugins if a toolkit is found" ON)
option(PLINALG_ALL_GPUS "Compile for every kind of GPU, as packages need" OFF)
set(PLINALG_HAS_CUDA OFF)
if(PLINALG_CUDA)
  check_language(CUDA)
endif()
if(NOT PLINALG_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "plinalg: building without CUDA, so there are only the CPU backends")
  return()
endif()

execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE toolkit)
if(toolkit MATCHES "release ([0-9.]+)" AND CMAKE_MATCH_1 VERSION_LESS 12.4)
  message(FATAL_ERROR "plinalg needs CUDA 12.4 or later, but ${CMAKE_CUDA_COMPILER} is "
    "${CMAKE_MATCH_1}. Name a newer nvcc with -DCMAKE_CUDA_COMPILER=PATH, or build for the CPU alone "
    "with -DPLINALG_CUDA=OFF.")
endif()

# The GPUs in this machine, or with PLINALG_ALL_GPUS every kind that the toolkit knows.
function(plinalg_choose_architectures result)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  # The driver compiles this PTX for a later GPU. It does not count on fast FP64.
  set(for_later_gpus 86-virtual)
  if(PLINALG_ALL_GPUS)
    set(wanted 75 80 86 90 100 120)
    set(chosen ${for_later_gpus})
  else()
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
      OUTPUT_VARIABLE present RESULT_VARIABLE failed ERROR_QUIET)
    string(REGEX MATCHALL "[0-9]+[.][0-9]" wanted "${present}")
    list(TRANSFORM wanted REPLACE "[.]" "")
    set(chosen "")
    if(failed)
      set(wanted "")
    endif()
  endif()
  foreach(gpu IN LISTS wanted)
    if(gpu LESS 75)
      message(WARNING "plinalg cannot use this machine's sm_${gpu} GPU; it needs sm_75 or later.")
    elseif(gpu IN_LIST known)
      list(APPEND chosen ${gpu}-real)
    else()
      message(WARNING "This CUDA toolkit is older than sm_${gpu}. On such a GPU the driver must "
        "compile each of plinalg's kernels at its first use, which takes seconds.")
      list(APPEND chosen ${for_later_gpus})
    endif()
  endforeach()
  if(NOT chosen)
    message(STATUS "plinalg: no usable GPU is in this machine. Any GPU but an H100 or H200 will be "
      "slower with this build; name it with -DCMAKE_CUDA_ARCHITECTURES=80, say, or use "
      "-DPLINALG_ALL_GPUS=ON")
    set(chosen 75-virtual 90-real)
  endif()
  list(REMOVE_DUPLICATES chosen)
  # CMake would compile the PTX twice for an architecture that is listed both ways.
  if("86-real" IN_LIST chosen AND for_later_gpus IN_LIST chosen)
    list(REMOVE_ITEM chosen ${for_later_gpus})
    list(TRANSFORM chosen REPLACE "^86-real$" 86)
  endif()
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# A project around this one keeps its own list, which by default would suit none of our kernels.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(list_name PLINALG_CUDA_ARCHITECTURES)
else()
  set(list_name CMAKE_CUDA_ARCHITECTURES)
endif()
if(PLINALG_ALL_GPUS OR NOT (DEFINED ${list_name} OR (PROJECT_IS_TOP_LEVEL AND DEFINED ENV{CUDAARCHS})))
  plinalg_choose_architectures(architectures)
  set(${list_name} "${architectures}" CACHE STRING "The GPUs to compile for" FORCE)
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
enable_language(CUDA)
set(CMAKE_CUDA_ARCHITECTURES ${${list_name}})
message(STATUS "plinalg: compiling for these GPUs: ${CMAKE_CUDA_ARCHITECTURES}")
find_package(CUDAToolkit REQUIRED)
set(PLINALG_HAS_CUDA ON)

# CMake 3.25 does not know nvcc's C++20 flag.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xcompiler=-Wall>")
