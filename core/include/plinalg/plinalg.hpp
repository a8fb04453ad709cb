// Everything that a program computes with. Files are in <plinalg/io.hpp>.
#pragma once

#include <plinalg/blas.hpp>
#include <plinalg/element_functions.hpp>
#include <plinalg/indexing.hpp>
#include <plinalg/lapack.hpp>
#include <plinalg/linalg.hpp>
#include <plinalg/matrix_functions.hpp>
#include <plinalg/random.hpp>
#include <plinalg/sparse.hpp>
#include <plinalg/stack.hpp>
#include <plinalg/values.hpp>
