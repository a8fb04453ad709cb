// Every operation, on one item in host memory.
#pragma once

#include <plinalg/backend/operations.hpp>
#include <plinalg/backend/ops/sizes.hpp>

namespace plinalg::cpu {

namespace ops = backend::ops;
using backend::Operand;

void run(const ops::Copy& op);
void run(const ops::Fill& op);
void run(const ops::Add& op);
void run(const ops::Multiply& op);
void run(const ops::Poison& op);
void run(const ops::Laswp& op);
void run(const ops::Probe& op);

void run(const ops::BoundSizes& op);
void run(const ops::LeastSizes& op);
void run(const ops::SumSizes& op);

void run(const ops::Dot& op);
void run(const ops::Nrm& op);
void run(const ops::Iamax& op);
void run(const ops::CheckFinite& op);
void run(const ops::ColumnScales& op);
void run(const ops::Determinant& op);
void run(const ops::CheckHermitian& op);

void run(const ops::Gemm& op);
void run(const ops::Symm& op);
void run(const ops::Syrk& op);
void run(const ops::Syr2k& op);
void run(const ops::Trmm& op);
void run(const ops::Trsm& op);

void run(const ops::Potrf& op);
void run(const ops::Potrs& op);
void run(const ops::Posv& op);
void run(const ops::RefinedPosv& op);
void run(const ops::Getrf& op);
void run(const ops::Getrs& op);
void run(const ops::Gesv& op);
void run(const ops::Geqrf& op);
void run(const ops::Orgqr& op);
void run(const ops::Ormqr& op);

void run(const ops::Syevd& op);
void run(const ops::Gesvd& op);
void run(const ops::Geev& op);

}  // namespace plinalg::cpu
