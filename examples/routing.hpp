// What surrounds the experts of a layer: sorting the tokens by expert on the device, and adding up their results.
#pragma once

#include "example.hpp"

// A visit is one token at one expert. Sorted by expert, visit i reads `token[i]`, and its result, times `share[i]`,
// belongs in row `slot[i]`.
struct Routes {
  int *ends, *token, *slot;
  float* share;
};

// Each token visits the `Picks` experts with the largest logits, and their softmax gives the shares. It runs as one
// block. The order within an expert may vary from run to run, which changes no result.
template <int Tokens, int Experts, int Picks>
__global__ void route(tg::RowMajor<const float> logits, Routes routes) {
  __shared__ int next[Experts], expert_of[Tokens][Picks];
  if (threadIdx.x < Experts) next[threadIdx.x] = 0;
  __syncthreads();
  for (unsigned token = threadIdx.x; token < Tokens; token += blockDim.x)
    for (int expert = 0; expert < Experts; ++expert) {
      const float own = logits(token, expert);
      int rank = 0;
      for (int other = 0; other < Experts; ++other)
        rank += logits(token, other) > own || (logits(token, other) == own && other < expert);
      if (rank < Picks) atomicAdd(&next[expert_of[token][rank] = expert], 1);
    }
  __syncthreads();
  for (int expert = 0, end = 0; threadIdx.x == 0 && expert < Experts; ++expert) {
    const int count = next[expert];
    next[expert] = end;
    routes.ends[expert] = end += count;
  }
  __syncthreads();
  for (int slot = static_cast<int>(threadIdx.x); slot < Tokens * Picks; slot += static_cast<int>(blockDim.x)) {
    const int token = slot / Picks, expert = expert_of[token][slot % Picks], visit = atomicAdd(&next[expert], 1);
    float sum = 0;
    for (const int picked : expert_of[token]) sum += expf(logits(token, picked) - logits(token, expert));
    routes.token[visit] = token;
    routes.slot[visit] = slot;
    routes.share[visit] = 1 / sum;
  }
}

// A block for each token.
template <int Picks>
__global__ void add_picks(tg::RowMajor<const float> slots, tg::RowMajor<float> y) {
  for (unsigned i = threadIdx.x; i < y.cols; i += blockDim.x) {
    float sum = 0;
    for (int pick = 0; pick < Picks; ++pick) sum += slots(Picks * blockIdx.x + pick, i);
    y(blockIdx.x, i) = sum;
  }
}
