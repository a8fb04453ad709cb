// What a program does with CUDA by itself.
#pragma once

#include "gpu/on_gpu.hpp"

namespace plinalg::test {

inline void ok(cudaError_t result) { gpu::check(result, "the program's own call"); }

class Stream {
 public:
  explicit Stream(unsigned flags = cudaStreamNonBlocking) {
    ok(cudaStreamCreateWithFlags(&stream_, flags));
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(stream_); }

  operator cudaStream_t() const { return stream_; }

 private:
  cudaStream_t stream_ = nullptr;
};

/// An executable graph of what `work` queues on the stream. Throws if the capture broke.
class Graph {
 public:
  Graph(cudaStream_t stream, const std::function<void()>& work) {
    cudaGraph_t graph = capture(stream, work);
    ok(cudaGraphInstantiate(&executable_, graph, 0));
    ok(cudaGraphDestroy(graph));
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() { cudaGraphExecDestroy(executable_); }

  void update(cudaStream_t stream, const std::function<void()>& work) {
    cudaGraph_t graph = capture(stream, work);
    cudaGraphExecUpdateResultInfo result{};
    ok(cudaGraphExecUpdate(executable_, graph, &result));
    ok(cudaGraphDestroy(graph));
  }

  void run(cudaStream_t stream) const {
    ok(cudaGraphLaunch(executable_, stream));
    ok(cudaStreamSynchronize(stream));
  }

 private:
  static cudaGraph_t capture(cudaStream_t stream, const std::function<void()>& work) {
    ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EXPECT_NO_THROW(work());
    cudaGraph_t graph = nullptr;
    ok(cudaStreamEndCapture(stream, &graph));
    return graph;
  }

  cudaGraphExec_t executable_ = nullptr;
};

inline Context on_stream(const char* backend, cudaStream_t stream, Index memory_limit = 0) {
  return Context(
      {.backend = backend, .strict = true, .stream = stream, .memory_limit = memory_limit});
}

}  // namespace plinalg::test
