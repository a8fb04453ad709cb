// Makes a `Call` from a routine's arguments, in the order of the reference.
#pragma once

#include "call.hpp"

namespace plinalg::dropin {

// Each takes a `call` that so far has what the routine's name says, and CBLAS's order.

inline Call product(Call call, int m, int n, const void* alpha, Stored a, Stored b,
                    const void* beta, Stored c) {
  call.m = m;
  call.n = n;
  call.alpha = alpha;
  call.beta = beta;
  call.a = a;
  call.b = b;
  call.c = c;
  return call;
}

inline Call gemm(Call call, char transa, char transb, int m, int n, int k, const void* alpha,
                 Stored a, Stored b, const void* beta, Stored c) {
  call.transa = transa;
  call.transb = transb;
  call.k = k;
  return product(call, m, n, alpha, a, b, beta, c);
}

inline Call symm(Call call, char side, char uplo, int m, int n, const void* alpha, Stored a,
                 Stored b, const void* beta, Stored c) {
  call.side = side;
  call.uplo = uplo;
  return product(call, m, n, alpha, a, b, beta, c);
}

inline Call rank_update(Call call, char uplo, char trans, int n, int k, const void* alpha, Stored a,
                        Stored b, const void* beta, Stored c) {
  call.uplo = uplo;
  return gemm(call, trans, 'N', n, n, k, alpha, a, b, beta, c);
}

inline Call triangular(Call call, char side, char uplo, char transa, char diag, int m, int n,
                       const void* alpha, Stored a, Stored b) {
  call.transa = transa;
  call.diag = diag;
  return symm(call, side, uplo, m, n, alpha, a, b, nullptr, {});
}

inline Call factorization(Call call, int m, int n, Stored a, int* info) {
  call.info = info;
  return product(call, m, n, nullptr, a, {}, nullptr, {});
}

inline Call eigenproblem(Call call, char jobz, char uplo, int n, Stored a, void* w, int lwork,
                         int liwork, int* info) {
  call.jobz = jobz;
  call.uplo = uplo;
  call.values = w;
  call.lwork = lwork;
  call.liwork = liwork;
  return factorization(call, n, n, a, info);
}

}  // namespace plinalg::dropin
