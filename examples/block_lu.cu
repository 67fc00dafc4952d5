// Solves a dense system by a blocked LU factorization, whose work is nearly all SGEMM. In full fp32 the residual is
// that of single precision. With the same floats multiplied as tf32, it is hundreds of times larger.
#include <algorithm>
#include <utility>

#include "example.hpp"

using Matrix = tg::ColMajor<float>;
constexpr int size = emulated ? 128 : 2048, block = emulated ? 32 : 64;

void sgemm(float alpha, Matrix a, Matrix b, float beta, Matrix c) {
  tg::gemm(a, b, c, tg::scale(alpha) | tg::add(beta, c)).check();
}

void rounding_gemm(float alpha, Matrix a, Matrix b, float beta, Matrix c) {
  tg::gemm<tg::Config<tg::Tile<128, 64, 32>>>(tg::tf32(a), tg::tf32(b), c, tg::scale(alpha) | tg::add(beta, c)).check();
}

// By Gauss-Jordan elimination, in place and with no pivoting: the matrix below has a strong diagonal.
void invert(tg::ColMajor<double> matrix) {
  for (int k = 0; k < block; ++k) {
    const double pivot = std::exchange(matrix(k, k), 1);
    for (int col = 0; col < block; ++col) matrix(k, col) /= pivot;
    for (int row = 0; row < block; ++row) {
      if (row == k) continue;
      const double factor = std::exchange(matrix(row, k), 0);
      for (int col = 0; col < block; ++col) matrix(row, col) -= factor * matrix(k, col);
    }
  }
}

// A = L * U, where L has identities on its diagonal of blocks. The host inverts U's diagonal blocks.
class Factors {
 public:
  template <class Gemm>
  Factors(const std::vector<float>& matrix, Gemm gemm) : inverses_(size * block) {
    const DeviceArray<float> upper_memory(matrix), lower_memory(matrix.size());
    const auto upper = tg::col_major(upper_memory.data(), size, size),
               lower = tg::col_major(lower_memory.data(), size, size);
    check(cudaMemset(lower.data, 0, matrix.size() * sizeof(float)));
    for (int first = 0, next = block; first < size; first = next, next += block) {
      std::vector<float> corner(block * block);
      for (int col = 0; col < block; ++col)
        check(cudaMemcpy(&corner[col * block], &upper(first, first + col), block * sizeof(float),
                         cudaMemcpyDeviceToHost));
      double* const inverse = &inverses_[first * block];
      std::copy(corner.begin(), corner.end(), inverse);
      invert(tg::col_major(inverse, block, block));
      const DeviceArray<float> on_device(std::vector<float>(inverse, inverse + block * block));

      // A slice is cut off where the matrix ends.
      const Matrix panel = lower.slice(next, first, size, block);
      gemm(1, upper.slice(next, first, size, block), tg::col_major(on_device.data(), block, block), 0, panel);
      gemm(-1, panel, upper.slice(first, next, block, size), 1, upper.slice(next, next, size, size));
      check(cudaDeviceSynchronize());
    }
    lower_ = lower_memory.to_host(), upper_ = upper_memory.to_host();
  }

  // The substitutions are in fp64, so that the residual shows only the factors' error.
  std::vector<double> solve(std::vector<double> right) const {
    for (int col = 0; col < size; ++col)
      for (int row = (col / block + 1) * block; row < size; ++row) right[row] -= lower_[col * size + row] * right[col];
    std::vector<double> x(size);
    for (int col = size - 1; col >= 0; --col) {
      const int first = col / block * block;
      for (int k = 0; k < block; ++k) x[col] += inverses_[(first + k) * block + col - first] * right[first + k];
      for (int row = 0; row < first; ++row) right[row] -= upper_[col * size + row] * x[col];
    }
    return x;
  }

 private:
  std::vector<double> inverses_;
  std::vector<float> lower_, upper_;
};

// The largest element of A * x - b, where b is all ones.
template <class Gemm>
double residual(const std::vector<float>& matrix, Gemm gemm) {
  const std::vector<double> x = Factors(matrix, gemm).solve(std::vector<double>(size, 1));
  double worst = 0;
  for (int row = 0; row < size; ++row) {
    double sum = -1;
    for (int col = 0; col < size; ++col) sum += matrix[col * size + row] * x[col];
    worst = worse(worst, sum);
  }
  return worst;
}

int main() try {
  std::vector<float> matrix = random_values<float>(size * size, 1 / std::sqrt(size));
  for (int i = 0; i < size; ++i) matrix[i * size + i] += 2;
  std::printf("in tf32 the residual is %.2g\n", residual(matrix, rounding_gemm));
  return report("block LU in fp32", residual(matrix, sgemm), 5e-6);
} catch (const tg::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
