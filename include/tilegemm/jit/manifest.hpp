// What a compiled binary tells the host. Each is a constant in the binary, which the host finds by its last bytes.
#pragma once

#include <tilegemm/catalogue/box_shape.hpp>
#include <tilegemm/catalogue/route.hpp>
#include <tilegemm/matrix/quantized.hpp>

namespace tilegemm::detail {

// No instruction or other constant has these bytes.
struct Signature {
  char bytes[32] = "\x7f a manifest of tilegemm's ends";
};

// The host builds a kernel's arguments on its stack.
inline constexpr int most_slots = 16, most_outputs = 4, most_argument_bytes = 8192;

// What a call's types say. Its binary has only small kernels.
struct CallManifest {
  static constexpr int most_kernels = 32;

  OperandFacts a = {}, b = {}, outputs[most_outputs] = {};
  GemmKind kind = GemmKind::single;
  Type a_type = {};  // What A is multiplied as.
  int segment = 0;
  int state_bytes[most_slots] = {};  // For each reduction.
  int kernel_count = 0;
  KernelFacts kernels[most_kernels] = {};
};

// Where one member of an argument lies, and how to fill it.
struct Member {
  int offset = 0, bytes = 0;
  int twin = -1;  // Its number in the list for such a member, or -1 if there is nothing to fill.
  BoxShape box = {};
};

// A BoundEpilogue. Its slots come first.
struct EpilogueLayout {
  int bytes = 0;
  bool has_slots = false;
  Member outputs[most_outputs] = {};
};

// A GemmArguments.
struct GemmLayout {
  int bytes = 0;
  EpilogueLayout epilogue = {};
  Member scheduler = {}, a = {}, b = {}, d = {}, input = {};
  int input_is_on = 0, constant_a = 0;  // The offsets of those flags. That for B follows that for A.
};

struct PointwiseLayout {
  int threads = 0, shared_bytes = 0, tile_cols = 0;
  Member scheduler = {};
  EpilogueLayout epilogue = {};
};

// The kernels that one choice launches.
struct RouteManifest {
  int threads = 0, shared_bytes = 0;  // Those of the GEMM kernel.
  GemmLayout gemm = {};
  GemmLayout second_gemm = {};  // What follows in the same argument, where floats are split first.
  PointwiseLayout before = {}, after = {};
};

// What the type of quantized weights says.
struct PackManifest {
  OperandFacts weights = {};
  FormatFacts format = {};
};

// How a binary holds one.
template <class Manifest>
struct Signed {
  Manifest manifest;
  Signature signature = {};
};

}  // namespace tilegemm::detail
