// Batches with items on both sides of the edges between kernels, size classes and backends.
#pragma once

#include "conformance/scenarios.hpp"

namespace plinalg::conformance {

void bucket_edges(TestCase& test);
/// A batch with no side above 4 has kernels of its own, in which several items share a warp.
void tiny_items(TestCase& test);
/// The value functions that a backend may fuse, or plan in another way than its in-place calls.
bool may_be_fused(const Function& function, DType type);
void fused_edges(TestCase& test);
bool has_edges_within_classes(const Function& function, DType type);
void edges_within_classes(TestCase& test);
/// The vendor's batched routines take equal items up to these sides, and a loop takes the rest.
void equal_items(TestCase& test);
void one_huge(TestCase& test);
void oversize(TestCase& test);
void largest_items(TestCase& test);

}  // namespace plinalg::conformance
